"""What a session gives its agent's shell: a socket for warm calls, and a folder for PATH."""

import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from mycelium.hosts import detached
from mycelium.session import warm, warm_call

_LONGEST_ADDRESS_BYTES = 100  # a Unix socket's path has 104 on macOS, 108 on Linux
_BACKLOG = 256


class Endpoint(NamedTuple):
    bin: str
    socket: str | None


def program() -> list[str]:
    """The command line that starts this same program."""
    return [sys.executable] if getattr(sys, "frozen", False) else [sys.executable, "-P", "-m", "mycelium"]


@contextmanager
def opened(journal: str, commands: warm_call.Commands) -> Iterator[Endpoint]:
    """Start the warm process. Call it before any thread starts. Whichever of us ends last clears the folder away."""
    own_folder = os.path.dirname(sys.executable)
    folder = _private_folder()
    if folder is None:
        yield Endpoint(own_folder, None)
        return
    lifeline = None
    try:
        if not getattr(sys, "frozen", False):  # a virtual environment's own folder would shadow the user's python
            own_folder = _launcher_in(folder)
        with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:  # a sandbox may forbid sockets
            listener.bind(f"{folder}/socket")
            listener.listen(_BACKLOG)
            lifeline = _fork(listener, folder, journal, commands)
        yield Endpoint(own_folder, None if lifeline is None else f"{folder}/socket")
    finally:
        _clear(folder)
        if lifeline is not None:
            os.close(lifeline)


def _fork(listener: socket.socket, folder: str, journal: str, commands: warm_call.Commands) -> int:
    lifeline, our_end = os.pipe()
    if os.fork():
        os.close(lifeline)
        return our_end
    try:
        os.close(our_end)
        os.setsid()  # so that it is left to clear up when a whole process group is killed
        detached.release_standard_streams()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(OSError, KeyboardInterrupt), listener:
            warm.serve_calls(listener, lifeline, journal, commands)
        os.read(lifeline, 1)  # the launcher is needed for as long as the session lasts
        _clear(folder)
    finally:
        os._exit(0)


def _private_folder() -> str | None:
    name = f"mycelium-{os.urandom(6).hex()}"
    for base in (os.environ.get("TMPDIR", ""), os.environ.get("XDG_RUNTIME_DIR", ""), "/tmp"):
        folder = os.path.join(base, name)
        if os.path.isabs(base) and len(os.fsencode(f"{folder}/socket")) <= _LONGEST_ADDRESS_BYTES:
            with suppress(OSError):
                os.mkdir(folder, 0o700)
                return folder
    return None


def _launcher_in(folder: str) -> str:
    os.mkdir(f"{folder}/bin")
    script = os.path.abspath(sys.argv[0])
    if os.access(script, os.X_OK) and not script.endswith(".py"):
        os.symlink(script, f"{folder}/bin/mycelium")
    else:
        import shlex

        with open(f"{folder}/bin/mycelium", "w", opener=lambda path, flags: os.open(path, flags, 0o700)) as launcher:
            launcher.write(f'#!/bin/sh\nexec {shlex.join(program())} "$@"\n')
    return f"{folder}/bin"


def _clear(folder: str) -> None:
    for remove, name in ((os.unlink, "/socket"), (os.unlink, "/bin/mycelium"), (os.rmdir, "/bin"), (os.rmdir, "")):
        with suppress(OSError):
            remove(folder + name)
