"""Glob patterns in the Go tool's syntax, plus `**`. They run on RE2, since `re` can take exponential time."""

import re
from collections.abc import Callable

import re2

from mycelium.journal import text
from mycelium.journal.errors import BadInput

_PIECE = r"(?s)(?:^|(?<=/))\*\*+/|\*+|\\.|\[\^?(?:\\.|[^\\\]])+\]|."
_IN_CLASS = r"(?s)(\\.|[^\\-])(?:-(\\.|[^\\-]))?|-"


def matcher(pattern: str) -> Callable[[str], bool]:
    """A pattern with a `/` must match the whole path; any other, the last name in it."""
    invalid = BadInput(f"invalid pattern {text.clip(pattern, 80)!r}; close each '[', or escape it with '\\'")
    pieces = [_translate(piece, invalid) for piece in re.findall(_PIECE, text.nfc(pattern))]
    options = re2.Options()
    options.log_errors, options.dot_nl = False, True
    try:
        compiled = re2.compile((("" if "/" in pattern else "(?:.*/)?") + "".join(pieces)).encode(), options)
    except re2.error:
        raise invalid from None
    return lambda path: compiled.fullmatch(text.nfc(path).encode(errors="replace")) is not None


def fixed_folder(pattern: str) -> str:
    """The leading folders that hold no wildcard."""
    return re.split(r"[*?\[\\]", pattern, maxsplit=1)[0].rpartition("/")[0]


def _translate(piece: str, invalid: BadInput) -> str:
    if piece in ("[", "\\"):
        raise invalid
    if piece.startswith("**"):
        return "(?:.*/)?" if piece.endswith("/") else ".*"
    if piece in ("*", "?"):
        return "[^/]*" if piece == "*" else "[^/]"
    if not piece.startswith("["):
        return _literal(piece)
    negated = piece.startswith("[^")
    ranges = re.findall(_IN_CLASS, piece[1 + negated : -1])
    if not all(low for low, _ in ranges):
        raise invalid
    return f"[{'^/' * negated}{''.join(f'{_literal(low)}-{_literal(high or low)}' for low, high in ranges)}]"


def _literal(possibly_escaped: str) -> str:
    return f"\\x{{{ord(possibly_escaped[-1]):x}}}"
