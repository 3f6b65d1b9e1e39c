"""What an edit or an append makes of a note's bytes. No disk involved."""

from bisect import bisect_right
from itertools import islice

from mycelium.journal import text
from mycelium.journal.errors import MyceliumError

_BOM = text.BOM.encode()
_LINES_NAMED = 10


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
        raise MyceliumError(f"old string not found in {path}; {_nearest(text.fold(body), text.fold(old))}")
    if matches > 1:
        lines = ", ".join(map(str, dict.fromkeys(_lines_of(folded, needle))))
        raise MyceliumError(
            f"old string is ambiguous: {matches} matches in {path}, at lines {lines}"
            f"{', …' if matches > _LINES_NAMED else ''}; include more of the text around it"
        )
    start = folded.index(needle)
    if folded == body:
        return start, start + len(needle)
    return _unfold(body, folded, start), _unfold(body, folded, start + len(needle))


def _lines_of(folded: str, needle: str) -> list[int]:
    lines: list[int] = []
    position = 0
    while len(lines) < _LINES_NAMED and (position := folded.find(needle, position)) >= 0:
        lines.append(folded.count("\n", 0, position) + 1)
        position += len(needle)
    return lines


def _unfold(body: str, folded: str, offset: int) -> int:
    """The offset in `body` that matches one in its folded form. Folding keeps lines, so only one needs mapping."""
    column = offset - folded.rfind("\n", 0, offset) - 1
    line_start = 0
    for _ in range(folded.count("\n", 0, offset)):
        line_start = body.index("\n", line_start) + 1
    line = body[line_start : body.find("\n", line_start) + 1 or len(body)]
    return line_start + bisect_right(range(len(line) + 1), column, key=lambda end: len(text.fold(line[:end]))) - 1


def _nearest(folded: str, needle: str) -> str:
    """Point at the line most like the first line of `needle` that is not there."""
    import heapq
    from difflib import SequenceMatcher

    wanted_lines = [line for line in needle.split("\n", 50)[:50] if line.strip()]
    wanted = next((line for line in wanted_lines if line not in folded), wanted_lines[0] if wanted_lines else "")
    wanted = wanted.strip()[:200].lower()
    pieces = {wanted[at : at + 3] for at in range(0, max(1, len(wanted) - 2), 1 + len(wanted) // 24)}
    lines = islice(enumerate(folded.split("\n", 100_000), 1), 100_000)
    scored = ((sum(map(line[:2000].lower().__contains__, pieces)), -number, line) for number, line in lines)
    likely = [(-number, line) for shared, number, line in heapq.nlargest(20, scored) if shared and line.strip()]
    if not likely:
        return "no line is like it, so read the note again"
    number, line = max(likely, key=lambda one: SequenceMatcher(None, wanted, one[1][:400].lower()).ratio())
    return f"the nearest is line {number}: {text.clip(line, 200)}"


def append_lines(path: str, content: bytes, addition: bytes) -> bytes:
    """Add whole lines, with the note's own line ending."""
    if b"\0" in content:
        raise MyceliumError(f"{path} is not UTF-8 text, so it was left alone; convert it, or append to another note")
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
