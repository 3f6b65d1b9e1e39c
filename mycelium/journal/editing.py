"""What an edit or an append makes of a note's bytes. No disk involved."""

import re
from bisect import bisect_right
from itertools import islice

from mycelium.journal import text
from mycelium.journal.errors import BadInput, MyceliumError

_BOM = text.BOM.encode()
_LINES_NAMED = 10
_PIECE_CHARS, _SHOWN_CHARS, _COMPARED_CHARS = 4096, 200, 2000


def replace_once(path: str, content: bytes, old: str, new: str) -> bytes:
    """Replace the one match of `old`. Every byte around it stays as it was."""
    body = text.decode(content)
    if body is None:
        raise MyceliumError(f"{path} is not UTF-8 text, so it was left alone; convert it, or replace it with `write`")
    start, end = _locate(path, body, old)
    head = (_BOM if content.startswith(_BOM) else b"") + body[:start].encode()
    middle = (new.removeprefix(text.BOM) if head == _BOM and old.startswith(text.BOM) else new).encode()
    if "\r" not in old or body[start:end] != old:  # who names the note's own CRs may be removing them
        middle = text.with_ending(middle, text.line_ending(content, len(head)))
    return head + middle + body[end:].encode()


def _locate(path: str, body: str, old: str) -> tuple[int, int]:
    folded, needle = text.fold(body), text.fold(old.removeprefix(text.BOM) or old)
    if needle not in folded:  # a piece of a character or of a line ending is found only as it is
        folded, needle = body, old
    matches = folded.count(needle)
    if matches == 0:
        folded, needle = text.fold(body), text.fold(old)
        raise MyceliumError(f"old string not found in {path}; {_respaced(folded, needle) or _nearest(folded, needle)}")
    if matches > 1:
        lines = ", ".join(map(str, dict.fromkeys(_lines_of(folded, needle))))
        raise MyceliumError(
            f"old string is ambiguous: {matches} matches in {path}, at lines {lines}"
            f"{', …' if matches > _LINES_NAMED else ''}; include more of the text around it"
        )
    start = folded.index(needle)
    if folded == body:
        return start, start + len(needle)
    return _unfold(body, start), _unfold(body, start + len(needle))


def _lines_of(folded: str, needle: str) -> list[int]:
    lines: list[int] = []
    position = 0
    while len(lines) < _LINES_NAMED and (position := folded.find(needle, position)) >= 0:
        lines.append(folded.count("\n", 0, position) + 1)
        position += len(needle)
    return lines


def _unfold(body: str, offset: int) -> int:
    """The offset in `body` that matches one in its folded form."""
    boundary = re.compile(r"[\x00-\x09\x0b-\x7f]|(?<!\r)\n|\Z")  # folding joins none of these to what comes before
    start = 0
    while True:
        found = boundary.search(body, start + _PIECE_CHARS)
        piece = body[start : found.start() if found else None]
        size = len(text.fold(piece))
        if offset < size or start + len(piece) == len(body):
            end = bisect_right(range(len(piece) + 1), offset, key=lambda end: len(text.fold(piece[:end]))) - 1
            return start + end
        start, offset = start + len(piece), offset - size


def _respaced(folded: str, needle: str) -> str:
    """Point at text that differs from `needle` only in white space, which the eye does not see."""
    import re2

    if "\\n" in needle and needle.replace("\\n", "\n") in folded:
        return r"\n was taken as two characters, so give real line breaks, in --new too"
    if not needle.strip() or len(needle) > _COMPARED_CHARS:
        return ""
    content = folded.encode()
    found = re2.search(rb"[\s\pZ]+".join(re2.escape(word.encode()) for word in needle.split()), content)
    if not found:
        return ""
    number, there = content.count(b"\n", 0, found.start()) + 1, found[0].decode()
    return f"line {number} has it with other white space: {text.clip(there, _SHOWN_CHARS)!r}"


def _nearest(folded: str, needle: str) -> str:
    """Point at the line most like the first line of `needle` that is not there."""
    import heapq
    from difflib import SequenceMatcher

    wanted_lines = [line for line in needle.split("\n", 50)[:50] if line.strip()]
    wanted = next((line for line in wanted_lines if line not in folded), wanted_lines[0] if wanted_lines else "")
    wanted = wanted.strip()[:200].lower()
    pieces = {wanted[at : at + 3] for at in range(0, max(1, len(wanted) - 2), 1 + len(wanted) // 24)}
    lines = islice(enumerate(folded.split("\n", 100_000), 1), 100_000)
    scored = ((sum(map(line[:_COMPARED_CHARS].lower().__contains__, pieces)), -number, line) for number, line in lines)
    likely = [(-number, line) for shared, number, line in heapq.nlargest(20, scored) if shared and line.strip()]
    if not likely:
        return "no line is like it, so read the note again"

    def best_part(line: str) -> str:
        """A paragraph is often one line, and its start may be far from what was meant."""
        if len(line) <= _SHOWN_CHARS:
            return line
        match = SequenceMatcher(None, wanted, line[:_COMPARED_CHARS].lower(), autojunk=False).find_longest_match()
        start = max(0, match.b - match.a - 20)
        return "…" * bool(start) + text.clip(line[start:], _SHOWN_CHARS)

    parts = [(number, best_part(line)) for number, line in likely]
    number, part = max(parts, key=lambda one: _likeness(wanted, one[1].lower()))
    return f"the nearest is line {number}: {part}"


def _likeness(wanted: str, line: str) -> tuple[int, int]:
    """How much of `wanted` a line holds in runs longer than chance gives, and then how little else."""
    from difflib import SequenceMatcher

    blocks = SequenceMatcher(None, wanted, line, autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks if block.size > 2), -len(line)


def append_lines(path: str, content: bytes, addition: bytes) -> bytes:
    """Add whole lines, with the note's own line ending."""
    # ASCII reads the same in most encodings. Anything else would leave the note in two at once.
    is_plain = not content or addition.removeprefix(_BOM).isascii()
    is_text = is_plain or text.decode(content) is not None
    if b"\0" in content or not (is_text or text.decode(addition) is None):
        raise MyceliumError(f"{path} is not UTF-8 text, so it was left alone; convert it, or append to another note")
    if not is_plain and is_text and text.decode(addition) is None:
        raise BadInput(f"the input is not UTF-8 text, and would hide all of {path} from grep and search; convert it")
    ending = text.line_ending(content, len(content))
    if content:
        addition = text.with_ending(addition.removeprefix(_BOM), ending)
    ending = ending or text.line_ending(addition) or b"\n"
    separator = ending if content.removeprefix(_BOM) and not content.endswith(b"\n") else b""
    return b"".join((content, separator, addition, b"" if addition.endswith(b"\n") else ending))


def repeats(content: bytes, addition: bytes) -> bool:
    """Whether an addition holds all of the note, as when its author took `append` for `write`."""
    if len(content) > 3 * len(addition) + 8:
        return False
    whole, added = (text.fold(text.decode(part) or "").strip() for part in (content, addition))
    return bool(whole) and f"\n{whole}\n" in f"\n{added}\n"
