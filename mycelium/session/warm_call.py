"""A fork's half of a warm call: it stands in for the caller's process. `client.py` gives the exchange."""

import fcntl
import marshal
import os
import posix
import signal
import socket
import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from mycelium.hosts import detached
from mycelium.journal import locate
from mycelium.journal.errors import MyceliumError
from mycelium.session import client

_LARGEST_REQUEST_BYTES = 16 << 20
_REQUEST_SECONDS = 10
_INTERRUPTED, _CRASHED = 130, -1


class Commands(NamedTuple):
    """What the CLI lends the server, which may not import it.

    `run` takes the arguments and a check to make once stdin has ended, and returns the exit code.
    """

    names: Collection[str]
    preload: Callable[[], None]
    run: Callable[[Sequence[str], Callable[[], None]], int]


def serve(connection: socket.socket, build: bytes, journal: str, commands: Commands) -> bool:
    """Run or decline one call. Returns whether it ended in good order, so that this process may take another."""
    try:
        code = _serve(connection, build, journal, commands)
    finally:
        os.chdir("/")  # so as to keep no folder in use
    return code not in (_INTERRUPTED, _CRASHED)


def _serve(connection: socket.socket, build: bytes, journal: str, commands: Commands) -> int | None:
    connection.settimeout(_REQUEST_SECONDS)
    request = _receive(
        connection, min(int.from_bytes(_receive(connection, client.LENGTH_BYTES)), _LARGEST_REQUEST_BYTES)
    )
    if not request.startswith(build):
        return None
    arguments, environment, folder, umask = marshal.loads(request[len(build) :])
    _become_the_caller(environment, folder, umask)
    if not arguments or arguments[0] not in commands.names or not _means(journal):
        return None
    connection.sendall(client.ACCEPTED)
    message, descriptors, _, _ = socket.recv_fds(connection, 1, 3)
    if message != client.GO or len(descriptors) != 3:
        return None
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
        os.close(descriptor)
    connection.settimeout(None)
    code = _run(connection, arguments, commands)
    detached.release_standard_streams()  # or whoever reads the caller's output would go on waiting
    connection.sendall(client.DONE + bytes([abs(code)]))
    return code


def _receive(connection: socket.socket, size: int) -> bytes:
    received = b""
    while len(received) < size and (chunk := connection.recv(size - len(received))):
        received += chunk
    return received


def _become_the_caller(environment: dict[bytes, bytes], folder: bytes, umask: int) -> None:
    ours = posix.environ  # what os.environb holds, without its Python-level wrapping
    for name in ours.keys() - environment.keys():
        del os.environb[name]
    os.environb.update(environment.items() - ours.items())
    os.chdir(folder)
    os.umask(umask)


def _means(journal: str) -> bool:
    try:
        found = locate.find().path
    except MyceliumError:
        return False
    return journal in (found, os.path.realpath(found))


def _run(connection: socket.socket, arguments: list[str], commands: Commands) -> int:
    """Run the command. If the caller is interrupted or dies, that is Ctrl-C here."""

    def on_socket_activity(*_: object) -> None:
        with suppress(BlockingIOError):
            try:
                has_hung_up = not connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
            except ConnectionError:
                has_hung_up = True
            if has_hung_up:
                signal.signal(signal.SIGIO, signal.SIG_IGN)
                raise KeyboardInterrupt

    def confirm_caller() -> None:
        # When a whole pipeline is killed, stdin ends early. What came so far must not be stored as the note.
        connection.sendall(client.PING)
        if connection.recv(1) != client.PING:
            raise KeyboardInterrupt

    try:
        signal.signal(signal.SIGIO, on_socket_activity)
        fcntl.fcntl(connection, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(connection, fcntl.F_SETFL, fcntl.fcntl(connection, fcntl.F_GETFL) | os.O_ASYNC)
        on_socket_activity()
        return commands.run(arguments, confirm_caller)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception:  # a bug, shown as it would be in the caller's own process
        sys.excepthook(*sys.exc_info())
        return _CRASHED
    finally:
        signal.signal(signal.SIGIO, signal.SIG_IGN)
