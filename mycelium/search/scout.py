"""A fork that looks ahead on a second core. Threads would only take turns, as the work is many small system calls."""

import marshal
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, NoReturn

from mycelium.journal import disk


@contextmanager
def reports(work: Callable[[], Iterable[Any]], *, wanted: bool) -> Iterator[Iterator[Any] | None]:
    """What `work` yields in a fork, or None if there can be no fork. `work` may only read.

    Whatever fails it ends the reports early, and is left for the caller to meet again as it does the rest.
    """
    started = _start(work) if wanted and threading.active_count() == 1 and (os.cpu_count() or 1) > 1 else None
    if started is None:
        yield None
        return
    scout, pipe = started
    try:
        with open(pipe, "rb") as stream:  # closing it ends the fork at its next report
            yield _read(stream)
    finally:
        with suppress(ChildProcessError):  # our own parent had us ignore SIGCHLD
            os.waitpid(scout, 0)


def _start(work: Callable[[], Iterable[Any]]) -> tuple[int, int] | None:
    ours, theirs = os.pipe()
    try:
        if scout := os.fork():
            return scout, ours
        _report(work, theirs, closing=ours)
    except OSError:  # no more processes are allowed
        os.close(ours)
        return None
    finally:
        os.close(theirs)


def _report(work: Callable[[], Iterable[Any]], pipe: int, closing: int) -> NoReturn:
    try:
        os.close(closing)
        for found in work():
            # Twice, since `marshal.load` reads a stream one object at a time.
            disk.write_all(pipe, marshal.dumps(marshal.dumps(found)))
    finally:
        os._exit(0)


def _read(stream: BinaryIO) -> Iterator[Any]:
    with suppress(EOFError):
        while True:
            yield marshal.loads(marshal.load(stream))
