"""What `forget --text` makes of a note's bytes or a log's lines. No disk involved."""

import json
import re
import unicodedata
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import orjson

from mycelium.journal import entries, evolution, payload, versions

ERASED = "[erased]"

Blank = Callable[[bytes], bytes]

_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "cp1252")
_GO_ESCAPES = {ord(char): f"\\u{ord(char):04x}" for char in "<>&\u2028\u2029"}
_IDS = frozenset({"ts", "agent_id", "session_id", "tx_id", "id", "supersedes"})
_IDENTIFIERS = _IDS | {"op", "via", "kind", "version", "prior_version", "captured"}
_ENTRY_START = re.compile(rb'(?=\{"ts":)')
_SHORTEST_PIECE = 8


class Spelling(NamedTuple):
    encoded: bytes
    encoding: str


class Eraser:
    """Blanks one text, however it was saved or escaped."""

    def __init__(self, text: str) -> None:
        composed = unicodedata.normalize("NFC", text.replace("\r\n", "\n"))
        forms = [text, composed, unicodedata.normalize("NFD", composed)]
        forms += [form.replace("\n", "\r\n") for form in forms[1:]]
        lines = (line.strip(" \t") for line in re.split("[\r\n]", composed))
        bare = "\n".join(filter(None, lines)) or composed
        forms.append(bare)
        found = {escaped.encode(): "utf-8" for form in forms for escaped in _json_spellings(form)}
        for encoding in _ENCODINGS:
            for form in forms:
                if (encoded := form.encode(encoding, "replace")).decode(encoding) == form:
                    found.setdefault(encoded, encoding)
        # The longest first, since an escaped spelling can hold a plain one.
        self.spellings = [Spelling(*one) for one in sorted(found.items(), key=lambda one: -len(one[0]))]
        self._mixed = re.compile(b"".join(map(_any_form, bare))) if len(set(forms)) > 1 else None

    def blank(self, content: bytes) -> bytes:
        is_wide = b"\0" in content
        for encoded, encoding in self.spellings:
            if is_wide or not encoding.startswith("utf-16"):
                content = content.replace(encoded, ERASED.encode(encoding))
        return self._mixed.sub(ERASED.encode(), content) if self._mixed else content

    def finds(self, content: bytes) -> bool:
        return self.blank(content) != content

    def blank_cut_off(self, torn: bytes) -> bytes:
        """Also blank the start of the text where a crash ended the line in the middle of it."""
        torn = self.blank(torn)
        kept = torn.rstrip(b"\0\r")
        for encoded, _ in self.spellings:
            start = kept.find(encoded[:_SHORTEST_PIECE], max(0, len(kept) - len(encoded)))
            if start >= 0 and encoded.startswith(kept[start:]):
                return kept[:start] + ERASED.encode() + torn[len(kept) :]
        return torn


def _json_spellings(text: str) -> list[str]:
    plain, ascii_only = (json.dumps(text, ensure_ascii=only)[1:-1] for only in (False, True))
    return [plain, ascii_only, plain.translate(_GO_ESCAPES), plain.replace("/", "\\/"), ascii_only.replace("/", "\\/")]


def _any_form(char: str) -> bytes:
    if char == "\n":
        return rb"[ \t]*+[\r\n]\s*+"  # a pasted key may have been indented, or padded by a terminal
    composed, decomposed = (re.escape(form.encode()) for form in (char, unicodedata.normalize("NFD", char)))
    return composed if composed == decomposed else b"(?:%b|%b)" % (composed, decomposed)


def blank_log(content: bytes, blank: Blank, blank_torn: Blank | None = None) -> bytes:
    """A log's lines with their free text blanked. Keys, ids, hashes and all other bytes stay as they are."""

    def blank_line(line: bytes) -> bytes:
        if _is_object(line):
            return _blank_entry(line, blank) if b"\\" in line or blank(line) != line else line
        start = _glued_entry(line)
        return (blank_torn or blank)(line[:start]) + _blank_entry(line[start:], blank)

    return b"\n".join(map(blank_line, content.split(b"\n")))


def _is_object(line: bytes) -> bool:
    try:
        return isinstance(orjson.loads(line if line.isascii() else line.decode(errors="replace")), dict)
    except orjson.JSONDecodeError:
        return False


def _glued_entry(torn: bytes) -> int:
    """Where the entry starts that the Go tool appended to a torn line; the line's end if there is none."""
    starts = (found.start() for found in _ENTRY_START.finditer(torn)) if entries.load(torn) else ()
    return next((start for start in starts if _is_object(torn[start:])), len(torn))


def _blank_entry(line: bytes, blank: Blank) -> bytes:
    fixed = _IDENTIFIERS | ({"target"} if f'"kind":"{evolution.DEFINITION}"'.encode() in line else set())
    kept, position, field = [], 0, ""
    for (depth, token), (_, following) in pairwise(payload.tokens(line)):
        if following[0] == b":":
            field = _string(token[0]) if depth == 1 else field
        elif field not in fixed and (blanked := _blank_value(token[0], blank)) != token[0]:
            kept += [line[position : token.start()], blanked]
            position = token.end()
    return b"".join([*kept, line[position:]])


def _blank_value(token: bytes, blank: Blank) -> bytes:
    value = _string(token).encode() if token.startswith(b'"') else token  # a PIN may have been logged as a number
    blanked = blank(value)
    if blanked == value or versions.is_well_formed(value.decode()):
        return token
    return orjson.dumps(blanked.decode(errors="replace"))


def _string(token: bytes) -> str:
    decoded: str = orjson.loads(token.decode(errors="replace"))
    return decoded
