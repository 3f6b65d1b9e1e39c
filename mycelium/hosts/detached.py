"""Work that must neither hold up a host nor be lost when the host stops waiting."""

import json
import os
import select
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mycelium.journal.errors import MyceliumError
from mycelium.journal.store import Store

_LONGEST_LIFE_SECONDS = 600  # so that children do not pile up behind a stalled disk


def run(store: Store, work: Callable[[], Any], wait_seconds: float) -> Any:
    """Do it in a child, which finishes alone if it takes longer. Call it with no thread or lock.

    Returns the result, as JSON carries it, or None if the time ran out. The child's hints go to `store.notify`, and
    its failure is raised here.
    """
    deadline = time.monotonic() + wait_seconds
    from_child, to_parent = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.close(from_child)
            _in_child(store, work, to_parent)
        finally:
            os._exit(0)
    os.close(to_parent)
    said = b""
    while select.select([from_child], [], [], max(0, deadline - time.monotonic()))[0]:
        chunk = os.read(from_child, 1 << 16)
        if not chunk:
            os.waitpid(child, 0)
            break
        said += chunk
    os.close(from_child)
    for kind, value in map(json.loads, said.split(b"\n")[:-1]):
        if kind == "result":
            return value
        if kind == "failure":
            raise MyceliumError(value)
        store.notify(value)
    return None


def _in_child(store: Store, work: Callable[[], Any], to_parent: int) -> None:
    def send(kind: str, value: object) -> None:
        with suppress(BrokenPipeError):  # the parent has stopped waiting
            os.write(to_parent, json.dumps([kind, value]).encode() + b"\n")

    # A host waits for its pipes to close, and may end a hook's whole process group.
    os.setsid()
    release_standard_streams()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_LONGEST_LIFE_SECONDS)
    store.notify = lambda hint: send("hint", hint)
    try:
        send("result", work())
    except Exception as error:
        send("failure", describe(error))


def release_standard_streams() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nowhere, descriptor)
    if nowhere > 2:  # else it is one of them, which had been closed
        os.close(nowhere)


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, MyceliumError | OSError) else f"unexpected {error!r}"
