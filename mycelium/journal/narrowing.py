"""Where two long texts differ, found by comparing and searching whole stretches rather than line by line."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

SMALL_CHARS = 200_000  # a stretch that is cheap to compare line by line
_LANDMARK_CHARS = 2048


class Stretch(NamedTuple):
    """The old text's characters `start:end` and the new text's `new_start:new_end`, all of them whole lines."""

    start: int
    end: int
    new_start: int
    new_end: int


def differing(old: str, new: str) -> Iterator[Stretch]:
    """In order. Both texts end in a newline or are empty, and are equal outside these stretches."""
    waiting = [Stretch(0, len(old), 0, len(new))]
    while waiting:
        start, end, new_start, new_end = stretch = _trimmed(old, new, waiting.pop())
        is_long = min(end - start, new_end - new_start) > 0 and end - start + new_end - new_start > SMALL_CHARS
        if is_long and (shared := _landmark(old, new, stretch)):
            waiting.append(Stretch(shared.end, end, shared.new_end, new_end))
            waiting.append(Stretch(start, shared.start, new_start, shared.new_start))
        elif start < end or new_start < new_end:
            yield stretch


def _trimmed(old: str, new: str, stretch: Stretch) -> Stretch:
    start, end, new_start, new_end = stretch
    most = min(end - start, new_end - new_start)
    head = matching(most, lambda at, to: old[start + at : start + to] == new[new_start + at : new_start + to])
    head = max(0, old.rfind("\n", start, start + head) + 1 - start)
    tail = matching(most - head, lambda at, to: old[end - to : end - at] == new[new_end - to : new_end - at])
    starts_line = end - tail == start or old[end - tail - 1] == "\n"
    if tail and not (starts_line and (new_end - tail == new_start or new[new_end - tail - 1] == "\n")):
        tail = end - old.index("\n", end - tail) - 1
    return Stretch(start + head, end - tail, new_start + head, new_end - tail)


def matching(most: int, agree: Callable[[int, int], bool]) -> int:
    """How far from 0 two texts agree."""
    at, step = 0, min(most, 1 << 16)
    while step:
        if at + step <= most and agree(at, at + step):
            at += step
        else:
            step //= 2
    return at


def _landmark(old: str, new: str, stretch: Stretch) -> Stretch | None:
    """Lines that both sides hold: a long run of them, or else one that occurs once on each side."""
    start, end, new_start, new_end = stretch
    for size in (_LANDMARK_CHARS, 1):
        for share in (0.5, 0.41, 0.59, 0.29, 0.71, 0.13, 0.87):
            first = old.find("\n", start + int((end - start) * share), end - 1)
            if first < 0:
                continue
            mark = old[first : old.find("\n", first + size, end) + 1 or end]
            if size == 1 and (old.count(mark, start, end), new.count(mark, new_start, new_end)) != (1, 1):
                continue
            # Where a text repeats itself, the copy nearest to the same place is the likeliest.
            near = min(new_start + first - start, new_end)
            found = {new.find(mark, near, new_end), new.rfind(mark, new_start, min(near + len(mark), new_end))} - {-1}
            if found:
                at = min((abs(one - near), one) for one in found)[1]
                return Stretch(first + 1, first + len(mark), at + 1, at + len(mark))
    return None
