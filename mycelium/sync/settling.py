"""What becomes of a note that both sides have changed. No disk involved."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from mycelium.journal import diffs, entries, limits, merging, text
from mycelium.journal.entries import Entry
from mycelium.sync.rules import CONFLICT_OF

OVERLAP = "both sides changed the same lines"
BOTH_WROTE = "both sides wrote a note of this name"
DELETED = "one side deleted it and the other changed it"
FORGOTTEN = "one side had it forgotten while the other added lines"
FOLDER = "the other side has a folder of this name"
_FRONT_MATTER = re.compile(rb"(?:\xef\xbb\xbf)?---\r?\n(?:.*\n)*?---\r?\n")


class Outcome(NamedTuple):
    """None stands for no note."""

    content: bytes | None
    aside: bytes | None = None  # to be kept as a sibling
    why: str = ""
    merged: bool = False


def settle(base: bytes | None, ours: bytes | None, theirs: bytes | None) -> Outcome:
    """In a conflict the remote's text keeps the name, since other machines may have built on it."""
    if ours in (base, theirs):
        return Outcome(theirs)
    if theirs == base:
        return Outcome(ours)
    if ours is None or theirs is None:
        return Outcome(None, theirs if ours is None else ours, DELETED)
    if base is None:
        shorter, longer = sorted((ours, theirs), key=len)
        if longer.startswith(shorter) and shorter[-1:] in (b"", b"\n"):
            return Outcome(longer)
        return Outcome(theirs) if _same_text(ours, theirs) else Outcome(theirs, ours, BOTH_WROTE)
    merged = merging.merge(base, theirs, ours)
    if merged is None or len(merged) > limits.NOTE_BYTES or _both_added_front_matter(base, ours, theirs):
        return Outcome(theirs, ours, OVERLAP)
    return Outcome(merged, merged=merged not in (ours, theirs))


def settle_forgotten(base: bytes | None, kept: bytes | None, other: bytes) -> Outcome:
    """One side erased the note, and now has `kept`. Only lines that the other side added afresh are saved."""
    base_text, other_text = None if base is None else text.decode(base), text.decode(other)
    if base_text is None or other_text is None:
        return Outcome(kept)
    old, lines = diffs.lines_of(base_text), text.split_lines(other_text)
    new, erased = diffs.lines_of(other_text), {line.strip() for line in old} - {""}
    # Where lines were replaced, the first ones are taken for rewordings of erased text.
    fresh = [at for hunk in diffs.hunks(old, new) for at in range(hunk.new_start + hunk.end - hunk.start, hunk.new_end)]
    added = "".join(lines[at] for at in fresh if new[at].strip() not in erased)
    return Outcome(kept, added.encode(), FORGOTTEN) if added.strip() else Outcome(kept)


def _same_text(one: bytes, other: bytes) -> bool:
    texts = [text.decode(one), text.decode(other)]
    return None not in texts and len({text.fold(side or "").removesuffix("\n") for side in texts}) == 1


def _both_added_front_matter(base: bytes, ours: bytes, theirs: bytes) -> bool:
    """Two blocks added at the top would both be kept, one after the other."""
    before, mine, other = (_FRONT_MATTER.match(side[: 64 << 10]) for side in (base, ours, theirs))
    return bool(not before and mine and other and not _same_text(mine[0], other[0]))


class Story:
    """What one side did, by the entries that the other side has not seen."""

    def __init__(self, unseen: Iterable[Entry]) -> None:
        self.changed: set[str] = set()
        self.forgotten: set[str] = set()  # under the names that they had before
        self.siblings: dict[str, str] = {}  # the note that each came from
        origins: dict[str, str] = {}
        for entry in sorted(unseen, key=lambda entry: entry.moment):
            if entry.topic != entries.CHANGE:
                continue
            path = entry.path
            self.changed |= {path, entry.source} - {""}
            if entry.op == "mv":
                origins[path] = origins.pop(entry.source, entry.source)
            elif note := entry.text(CONFLICT_OF):
                self.siblings[path] = origins.get(note, note)
            elif entry.op == "forget":
                self.forgotten.add(origins.pop(path, path))
            elif entry.op in entries.REMOVALS:
                origins.pop(path, None)
        self.moves = {origin: path for path, origin in origins.items() if origin != path}
