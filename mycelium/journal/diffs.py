"""Line diffs. `difflib` alone is quadratic, so lines that occur once on each side first cut the job into pieces."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from mycelium.journal import narrowing, text
from mycelium.journal.lines import Lines

_MOST_COMPARISONS = 1_000_000
_DEEPEST = 12
_MOST_LINES = 500_000  # in one stretch with no landmark; a longer one counts as rewritten
_MOST_HUNKS_COUNTED = 5000


class Hunk(NamedTuple):
    """The old lines `start:end` became the new lines `new_start:new_end`."""

    start: int
    end: int
    new_start: int
    new_end: int


def changes(old: Lines, new: Lines) -> Iterator[Hunk]:
    """The hunks between two folded texts. Only the stretches that differ are ever split into lines."""
    for start, end, new_start, new_end in narrowing.differing(old.body, new.body):
        whole = Hunk(old.number_at(start), old.number_at(end), new.number_at(new_start), new.number_at(new_end))
        if start == end or new_start == new_end or _size(whole) > _MOST_LINES:
            yield whole
            continue
        for hunk in hunks(old.body[start : end - 1].split("\n"), new.body[new_start : new_end - 1].split("\n")):
            at, new_at = whole.start, whole.new_start
            yield Hunk(at + hunk.start, at + hunk.end, new_at + hunk.new_start, new_at + hunk.new_end)


def _size(hunk: Hunk) -> int:
    return hunk.end - hunk.start + hunk.new_end - hunk.new_start


def hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    return list(_hunks(old, new, Hunk(0, len(old), 0, len(new)), 0))


def _hunks(old: Sequence[str], new: Sequence[str], span: Hunk, depth: int) -> Iterator[Hunk]:
    start, end, new_start, new_end = span
    while start < end and new_start < new_end and old[start] == new[new_start]:
        start, new_start = start + 1, new_start + 1
    while start < end and new_start < new_end and old[end - 1] == new[new_end - 1]:
        end, new_end = end - 1, new_end - 1
    if start == end or new_start == new_end:
        if start < end or new_start < new_end:
            yield Hunk(start, end, new_start, new_end)
        return
    before, after = old[start:end], new[new_start:new_end]
    if depth < _DEEPEST and (anchors := _anchors(before, after)):
        at = new_at = 0
        for anchor, new_anchor in [*anchors, (len(before), len(after))]:
            if anchor > at or new_anchor > new_at:
                gap = Hunk(start + at, start + anchor, new_start + new_at, new_start + new_anchor)
                yield from _hunks(old, new, gap, depth + 1)
            at, new_at = anchor + 1, new_anchor + 1
    elif len(before) * len(after) <= _MOST_COMPARISONS:
        from difflib import SequenceMatcher

        for tag, at, to, new_at, new_to in SequenceMatcher(None, before, after).get_opcodes():
            if tag != "equal":
                yield Hunk(start + at, start + to, new_start + new_at, new_start + new_to)
    else:
        yield Hunk(start, end, new_start, new_end)


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest run of once-only lines that is in the same order on both sides."""
    old_counts, new_counts = Counter(old), Counter(new)
    new_places = {line: at for at, line in enumerate(new) if new_counts[line] == 1 == old_counts.get(line)}
    pairs = [(at, new_places[line]) for at, line in enumerate(old) if line in new_places]
    tails: list[int] = []
    lengths = []
    for _, place in pairs:
        length = bisect_left(tails, place)
        tails[length : length + 1] = [place]
        lengths.append(length)
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tails) - len(run) - 1:
            run.append(pair)
    return run[::-1]


def unified(before: bytes, after: bytes, most_chars: int, context: int = 2) -> str:
    """A diff for reading, without file headers. Past `most_chars` it says how many lines it left out."""
    old_text, new_text = text.decode(before), text.decode(after)
    if old_text is None or new_text is None:
        return "" if before == after else f"(not text: {len(before):,} bytes, then {len(after):,})\n"
    old, new = Lines.folded(old_text), Lines.folded(new_text)
    found = list(islice(changes(old, new), _MOST_HUNKS_COUNTED))
    if not found and before != after:
        return "(only line endings or the encoding's form changed)\n"
    runs = [run for group in _groups(found, context) for run in _runs(old, new, group, context)]
    shown: list[str] = []
    size = 0
    for line in (sign + lines.between(at, at + 1)[:-1] for sign, lines, numbers in runs for at in numbers):
        clipped = text.clip(line, max(200, most_chars // 4)) + "\n"
        size += len(clipped)
        if size > most_chars:
            rest = text.count(sum(len(numbers) for *_, numbers in runs) - len(shown), "more line")
            return "".join(shown) + f"({'at least ' * (len(found) == _MOST_HUNKS_COUNTED)}{rest} left out)\n"
        shown.append(clipped)
    return "".join(shown)


def lines_of(body: str) -> list[str]:
    """Lines as they are compared: folded, and without their endings."""
    return text.fold(body).removesuffix("\n").split("\n") if body else []


def _groups(found: list[Hunk], context: int) -> list[list[Hunk]]:
    groups: list[list[Hunk]] = []
    for hunk in found:
        if groups and hunk.start - groups[-1][-1].end <= 2 * context:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    return groups


def _runs(old: Lines, new: Lines, group: list[Hunk], context: int) -> Iterator[tuple[str, Lines, range]]:
    """What a group shows: for each run of lines their sign, their text and their numbers in it."""
    lead, trail = min(context, group[0].start), min(context, len(old) - group[-1].end)
    at, new_at = group[0].start - lead, group[0].new_start - lead
    size, new_size = group[-1].end + trail - at, group[-1].new_end + trail - new_at
    yield "", Lines(f"@@ -{at + bool(size)},{size} +{new_at + bool(new_size)},{new_size} @@\n"), range(1)
    for hunk in group:
        yield " ", old, range(at, hunk.start)
        yield "-", old, range(hunk.start, hunk.end)
        yield "+", new, range(hunk.new_start, hunk.new_end)
        at = hunk.end
    yield " ", old, range(at, at + trail)
