"""The process that forks for warm calls. It has no thread, lock or open database, so a fork inherits none.

One fork stays on to take call after call, since a new one spends as long on page faults as on a command. A call that
comes while it is busy gets a fork of its own.
"""

import gc
import os
import resource
import select
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from mycelium.session import client, warm_call
from mycelium.session.warm_call import Commands

_BUSY, _IDLE = b"b", b"i"
_MOST_GROWTH = (24 << 20) // (1 if sys.platform == "darwin" else 1024)  # in the unit of ru_maxrss

Serve = Callable[[socket.socket], bool]


def serve_calls(listener: socket.socket, lifeline: int, journal: str, commands: Commands) -> None:
    """Until the lifeline's other end closes."""
    commands.preload()
    build = client.build()

    def serve(connection: socket.socket) -> bool:
        with connection:
            return warm_call.serve(connection, build, journal, commands)

    gc.freeze()  # a collection in a fork would touch, and so copy, every page
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel reaps them
    listener.setblocking(False)
    while _with_one_resident(listener, lifeline, serve):
        pass


def _with_one_resident(listener: socket.socket, lifeline: int, serve: Serve) -> bool:
    """Returns when the resident fork has ended, or, with False, when the session has."""
    news, resident_end = os.pipe()
    _in_a_fork(lambda: _reside(listener, lifeline, resident_end, serve), closing=[news])
    os.close(resident_end)
    state = _IDLE
    while state:
        ready, _, _ = select.select([lifeline, news, *[listener.fileno()] * (state == _BUSY)], [], [])
        if lifeline in ready:
            return False
        if news in ready:
            state = os.read(news, 4096)[-1:]
        elif connection := _accept(listener):
            with connection:
                _in_a_fork(lambda: serve(connection), closing=[news, lifeline, listener.fileno()])
    os.close(news)
    return True


def _reside(listener: socket.socket, lifeline: int, news: int, serve: Serve) -> None:
    """Take calls until one leaves anything behind: a thread, much memory, or work that was cut short."""
    most_memory = _peak_memory() + _MOST_GROWTH
    while lifeline not in select.select([lifeline, listener.fileno()], [], [])[0]:
        if connection := _accept(listener):
            os.write(news, _BUSY)
            if not serve(connection) or threading.active_count() > 1 or _peak_memory() > most_memory:
                return
            os.write(news, _IDLE)


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _accept(listener: socket.socket) -> socket.socket | None:
    with suppress(BlockingIOError, ConnectionAbortedError):  # another process took it, or the caller gave up
        return listener.accept()[0]
    return None


def _in_a_fork(work: Callable[[], object], closing: list[int]) -> None:
    if os.fork():
        return
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for descriptor in closing:
            os.close(descriptor)
        work()
    finally:
        os._exit(0)
