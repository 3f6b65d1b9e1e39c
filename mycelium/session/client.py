"""The caller's half of a warm call. It imports only small modules that are written in C.

    caller: build, arguments, environment, folder, umask      fork: ACCEPTED, or it hangs up
    caller: GO, with its three standard descriptors           fork: runs the command
    caller: answers each PING                                 fork: DONE and the exit code

Nothing runs before GO, so until then the caller may give up and run the command itself. After GO it never does.
"""

import _socket
import marshal
import posix
import resource
import sys

from mycelium import __version__

ACCEPTED, GO, PING, DONE = b"a", b"g", b"p", b"d"
LENGTH_BYTES = 4

_PATIENCE_SECONDS = 1.0
_LOST = b"mycelium: the session server ended during the call; see `mycelium history` for whether a change was made\n"


def build() -> bytes:
    """Equal in two processes only if they run the same code, read arguments alike and have the same limits."""
    program = posix.stat(sys.executable if getattr(sys, "frozen", False) else __file__)
    parts = (__version__, sys.hexversion, sys.getfilesystemencoding(), program.st_ino, program.st_ctime_ns)
    limits = [resource.getrlimit(limit) for limit in (resource.RLIMIT_FSIZE, resource.RLIMIT_AS)]
    return repr((parts, limits)).encode() + b"\n"


def call(address: bytes, arguments: list[str]) -> int | None:
    """The command's exit code, or None if it was not handed over."""
    try:
        connection = _hand_over(address, arguments)
    except OSError:
        return None
    except KeyboardInterrupt:
        return 130
    return None if connection is None else _await_exit(connection)


def _hand_over(address: bytes, arguments: list[str]) -> _socket.socket | None:
    # Another user may have taken a stale address. A caller in a read-only sandbox must not gain our rights.
    if posix.stat(address).st_uid != posix.geteuid() or not posix.access(
        posix.environ.get(b"MYCELIUM_MOUNT") or ".", posix.W_OK
    ):
        return None
    umask = posix.umask(0)
    posix.umask(umask)
    request = build() + marshal.dumps((arguments, posix.environ, posix.getcwdb(), umask))
    connection = _socket.socket(_socket.AF_UNIX)
    if connection.fileno() <= 2:  # a standard descriptor is closed
        return None
    connection.settimeout(_PATIENCE_SECONDS)
    connection.connect(address)
    connection.sendall(len(request).to_bytes(LENGTH_BYTES) + request)
    if connection.recv(1) != ACCEPTED:
        return None
    connection.settimeout(None)
    descriptors = b"".join([number.to_bytes(4, sys.byteorder) for number in (0, 1, 2)])
    connection.sendmsg([GO], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    return connection


def _await_exit(connection: _socket.socket) -> int:
    is_interrupted = False
    while True:
        try:
            if is_interrupted:
                connection.shutdown(_socket.SHUT_WR)  # the fork takes this as Ctrl-C, and says how it ended
            while (message := connection.recv(2)) == PING:
                if not is_interrupted:
                    connection.sendall(PING)
            message += connection.recv(2) if message[:1] == PING else b""
        except KeyboardInterrupt:
            if is_interrupted:
                return 130
            is_interrupted = True
            continue
        except OSError:
            message = b""
        if message[-2:-1] == DONE:
            return message[-1]
        if is_interrupted:
            return 130
        posix.write(2, _LOST)
        return 1
