"""A note is indexed in sections, so that neither a query nor a small edit costs more when the note is large."""

import os
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mycelium.journal import text

MOST_BYTES = 12 << 10
# Where a cut does the least harm, and how far into the match it goes.
_SEAMS = ((b"\n#", 1), (b"\n\n", 2), (b"\n\r\n", 3), (b"\n", 1), (b". ", 2), (b" ", 1), (b",", 1))


class NotText(Exception):
    """The bytes are not UTF-8 text."""


class Place(NamedTuple):
    """Where a section is in its note."""

    start: int
    size: int
    line: int
    checksum: int


class Section(NamedTuple):
    place: Place
    text: str


def of_text(whole: str) -> Iterator[Section]:
    content = whole.encode()
    return _cut(lambda size, start: content[start : start + size])


def of_file(descriptor: int) -> Iterator[Section]:
    return _cut(lambda size, start: os.pread(descriptor, size, start))


def _cut(read: Callable[[int, int], bytes]) -> Iterator[Section]:
    """An empty note has one section, by which its name is found."""
    start, line = 0, 1
    while True:
        ahead = read(MOST_BYTES + 1, start)
        piece = ahead if len(ahead) <= MOST_BYTES else ahead[: _seam(ahead)]
        decoded = text.decode(piece)
        if decoded is None:
            raise NotText
        yield Section(Place(start, len(piece), line, zlib.crc32(piece)), decoded)
        if piece is ahead:
            return
        start, line = start + len(piece), line + piece.count(b"\n")


def _seam(ahead: bytes) -> int:
    for seam, into in _SEAMS:
        if (at := ahead.rfind(seam, MOST_BYTES // 2, MOST_BYTES)) >= 0:
            return at + into
    return next((at for at in range(MOST_BYTES, MOST_BYTES - 4, -1) if ahead[at] & 0xC0 != 0x80), MOST_BYTES)
