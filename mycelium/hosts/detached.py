"""Work that must neither hold up a host nor be lost when the host stops waiting."""

import os
import select
import time
from collections.abc import Callable
from contextlib import suppress

from mycelium.journal.errors import MyceliumError
from mycelium.journal.store import Notify


def run(work: Callable[[Notify], None], wait_seconds: float, notify: Notify) -> None:
    """Do it in a child, and wait only so long; the child then finishes alone. Call it with no thread or lock."""
    deadline = time.monotonic() + wait_seconds
    from_child, to_parent = os.pipe()
    if os.fork() == 0:
        try:
            os.close(from_child)
            _in_child(work, to_parent)
        finally:
            os._exit(0)
    os.close(to_parent)
    said = b""
    while select.select([from_child], [], [], max(0, deadline - time.monotonic()))[0]:
        chunk = os.read(from_child, 1 << 16)
        if not chunk:
            os.wait()
            break
        said += chunk
    os.close(from_child)
    for message in filter(None, said.split(b"\0")):
        notify(message.decode(errors="replace"))


def _in_child(work: Callable[[Notify], None], to_parent: int) -> None:
    def notify(message: str) -> None:
        with suppress(BrokenPipeError):  # the parent has stopped waiting
            os.write(to_parent, message.encode(errors="backslashreplace") + b"\0")

    # A host waits for its pipes to close, and may end a hook's whole process group.
    os.setsid()
    nothing = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(nothing, standard)
    try:
        work(notify)
    except Exception as error:
        notify(describe(error))


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, MyceliumError | OSError) else f"unexpected {error!r}"
