"""The stated limits. Input past one is refused before anything changes."""

from mycelium.journal.errors import BadInput, Refused
from mycelium.journal.text import amount

NOTE_BYTES = 64 << 20
RATIONALE_BYTES = 64 << 10
PAYLOAD_BYTES = 1 << 20
PAYLOAD_DEPTH = 100
LABEL_BYTES = 4096  # an evolve target, or the op or path of a `log` entry
NAME_BYTES = 255
PATH_BYTES = 1024


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise Refused(f"{what} exceeds {amount(limit)}; shorten or split it")


def check_count(limit: int) -> None:
    if limit < 1:
        raise BadInput("--limit must be at least 1")


def utf8(what: str, text: str) -> bytes:
    """Encode text from a caller. Bytes that were not UTF-8 reach Python as lone surrogates."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise BadInput(f"{what} is not valid UTF-8; convert it") from None


def check_text(what: str, text: str, limit: int) -> None:
    check_size(what, len(utf8(what, text)), limit)
