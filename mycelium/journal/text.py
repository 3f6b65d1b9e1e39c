"""Notes are bytes. This is the one place that says when they are text, and which texts count as the same."""

import re
from collections.abc import Callable

BOM = "\ufeff"
_SHORT_CHARS = 256
_RUN_OF_MARKS = r"([^\x00-\u02ff\w][^\x00-\u02ff\w]{255})"
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def decode(content: bytes) -> str | None:
    """The text of a note without its BOM, or None if it is not UTF-8 text."""
    try:
        return None if b"\0" in content else content.decode("utf-8").removeprefix(BOM)
    except UnicodeDecodeError:
        return None


def nfc(text: str) -> str:
    if text.isascii():
        return text
    import unicodedata

    if len(text) <= _SHORT_CHARS:
        return unicodedata.normalize("NFC", text)
    if unicodedata.is_normalized("NFC", text):
        return text
    # Sorting a run of combining marks takes quadratic time, so one that no language has is taken in pieces.
    return "".join([unicodedata.normalize("NFC", piece) for piece in re.split(_RUN_OF_MARKS, text)])


def fold(text: str) -> str:
    """The form in which texts are compared. Line numbers are the same before and after."""
    return nfc(text.replace("\r\n", "\n"))


def split_lines(text: str) -> list[str]:
    """Lines with their endings. Only LF ends a line, unlike in `str.splitlines`."""
    *whole, last = text.split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])


def line_ending(content: bytes, at: int = 0) -> bytes | None:
    """How the line at this offset ends, or else the last one before it."""
    end = content.find(b"\n", at)
    if end < 0:
        end = content.rfind(b"\n")
    if end < 0:
        return None
    return b"\r\n" if content[end - 1 : end] == b"\r" else b"\n"


def with_ending(content: bytes, ending: bytes | None) -> bytes:
    return content if ending is None else content.replace(b"\r\n", b"\n").replace(b"\n", ending)


def escape_controls(text: str) -> str:
    """Text that a terminal shows rather than obeys. Tabs and line ends stay."""
    if text.replace("\n", "").replace("\t", "").isprintable():  # which spares compiling the pattern
        return text
    return re.sub(_CONTROLS, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return text if text.isprintable() else escape_controls(text).replace("\n", "\\n").replace("\t", "\\t")


def valid(name: str) -> str:
    """A path, or a message that quotes one, as valid text even if its bytes on disk are not."""
    return name if name.isascii() else name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def utf16_length(text: str) -> int:
    """As a host in JavaScript counts it, where an emoji is two characters."""
    return len(text.encode("utf-16-le", "replace")) // 2


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def summary(text: str, width: int) -> str:
    """Free text as one short line."""
    return clip(escape_controls(" ".join(text[: width * 8].split())), width)


def fitting(items: list[str], room: int, size: Callable[[str], int]) -> list[str]:
    """The first items that fit, with two more for what parts each from the next."""
    for number, item in enumerate(items):
        room -= size(item) + 2
        if room < 0:
            return items[:number]
    return items


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def amount(size: int) -> str:
    """A number of bytes, for people."""
    if size < 1 << 10:
        return f"{size} B"
    return f"{size / (1 << 10):.0f} KiB" if size < 1 << 20 else f"{size / (1 << 20):,.1f}".removesuffix(".0") + " MiB"
