"""A fork that looks ahead on a second core. Threads would only take turns, as the work is many small system calls."""

import marshal
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, BinaryIO, NoReturn

from mycelium.journal import disk


@contextmanager
def reports(work: Callable[[], Iterable[Any]], *, wanted: bool) -> Iterator[Iterator[Any] | None]:
    """What `work` yields in a fork, or None if there can be no fork. `work` may only read.

    Whatever fails it ends the reports early, and is left for the caller to meet again as it does the rest.
    """
    with ExitStack() as cleanup:
        pipe = None
        if wanted and threading.active_count() == 1 and (os.cpu_count() or 1) > 1:
            with _uninterrupted(), suppress(OSError):  # no more processes are allowed
                pipe = _start(work, cleanup)
        yield pipe and _read(pipe)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Python drops a KeyboardInterrupt that comes while it runs the hooks of a fork. SIGIO is a warm call's Ctrl-C."""
    import signal

    mask = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGIO))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _start(work: Callable[[], Iterable[Any]], cleanup: ExitStack) -> BinaryIO:
    ours, theirs = os.pipe()
    pipe = cleanup.enter_context(open(ours, "rb"))  # noqa: SIM115
    try:
        if not (scout := os.fork()):
            _report(work, theirs, closing={0, 1, 2, ours} - {theirs})
        cleanup.callback(_stop, scout)
    finally:
        os.close(theirs)
    return pipe


def _stop(scout: int) -> None:
    import signal

    with suppress(ChildProcessError, ProcessLookupError):  # our own parent had us ignore SIGCHLD
        if not os.waitpid(scout, os.WNOHANG)[0]:
            os.kill(scout, signal.SIGKILL)
            os.waitpid(scout, 0)


def _report(work: Callable[[], Iterable[Any]], pipe: int, closing: set[int]) -> NoReturn:
    """If the command is killed, this ends at its next report, and meanwhile keeps nobody waiting for output."""
    try:
        for descriptor in closing:
            with suppress(OSError):
                os.close(descriptor)
        for found in work():
            # Twice, since `marshal.load` reads a stream one object at a time.
            disk.write_all(pipe, marshal.dumps(marshal.dumps(found)))
    finally:
        os._exit(0)


def _read(stream: BinaryIO) -> Iterator[Any]:
    with suppress(EOFError):
        while True:
            yield marshal.loads(marshal.load(stream))
