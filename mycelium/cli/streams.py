"""Standard input, output and error. Results go to stdout; hints and progress, to stderr.

These write to the descriptors, unbuffered, so that a failed write is an error of the command that made it.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from mycelium.journal import text
from mycelium.journal.store import Progress, silent

_STDIN, _STDOUT, _STDERR = range(3)
_QUIET_SECONDS = 0.5
_BAR_WIDTH = 30

after_input: Callable[[], None] = silent  # a warm call checks here that its caller still lives


def read_input(limit: int) -> bytes:
    """All of stdin, or one byte more than the limit."""
    if os.isatty(_STDIN):
        hint("reading from the terminal; end with Ctrl-D")
    chunks, size = [], 0
    while size <= limit:
        try:
            chunk = os.read(_STDIN, min(1 << 16, limit + 1 - size))
        except BlockingIOError:
            _wait_for(_STDIN)
            continue
        if not chunk:
            break
        chunks.append(chunk)
        size += len(chunk)
    after_input()
    return b"".join(chunks)


def content(data: bytes) -> None:
    """Bytes as they are, but never controls that a terminal would obey."""
    if os.isatty(_STDOUT):
        data = text.escape_controls(data.decode(errors="backslashreplace")).encode()
    _write(_STDOUT, data)


def lines(shown: Iterable[str]) -> None:
    content("\n".join([*shown, ""]).encode(errors="backslashreplace"))


def json(*values: object) -> None:
    """One line for each value."""
    import orjson

    json_lines(map(orjson.dumps, values))


def json_lines(encoded: Iterable[bytes]) -> None:
    data = b"\n".join([*encoded, b""])
    if os.isatty(_STDOUT):
        import re

        data = re.sub("[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", data.decode()).encode()
    _write(_STDOUT, data)


def conflict(envelope: dict[str, object]) -> None:
    import orjson

    _write(_STDERR, orjson.dumps(envelope) + b"\n")


def say(message: str) -> None:
    with suppress(OSError):  # there is nowhere left to report it
        _write(_STDERR, text.one_line(message).encode() + b"\n")


def hint(message: str) -> None:
    say(f"mycelium: {message}")


@contextmanager
def progress(label: str) -> Iterator[Progress]:
    """A bar on a terminal, once the work proves long. Elsewhere a long job is announced in one line."""
    next_at, is_terminal, is_shown = time.monotonic() + _QUIET_SECONDS, os.isatty(_STDERR), False

    def report(done: int, total: int) -> None:
        nonlocal next_at, is_shown
        if time.monotonic() < next_at:
            return
        if is_terminal:
            filled = _BAR_WIDTH * done // max(total, done, 1)
            _write(_STDERR, f"\r{label} [{'#' * filled:-<{_BAR_WIDTH}}] {done:,}/{total:,}\x1b[K".encode())
        elif not is_shown and done * 4 < total:
            hint(f"{label}: {total:,} to do")
        next_at, is_shown = time.monotonic() + 0.1, True

    try:
        yield report
    finally:
        if is_shown and is_terminal:
            _write(_STDERR, b"\r\x1b[K")


def _write(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            _wait_for(descriptor)


def _wait_for(descriptor: int) -> None:
    """Node leaves the pipes that it shares non-blocking."""
    import select

    select.select([descriptor] * (descriptor == _STDIN), [descriptor] * (descriptor != _STDIN), [])
