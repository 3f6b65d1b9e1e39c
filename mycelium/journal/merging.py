"""Three-way merge by lines. It gives a clean result or none, never conflict markers. No disk involved."""

from typing import NamedTuple

from mycelium.journal import diffs, text
from mycelium.journal.lines import Lines

_MOST_SINGLE_LINES = 100_000


class _Edit(NamedTuple):
    """The base's lines `start:end` become `size` lines of `text`, which compares as `key`."""

    start: int
    end: int
    incoming: bool
    size: int
    key: str
    text: str


def merge(base: bytes, current: bytes, incoming: bytes) -> bytes | None:
    """Both sides' changes, or None if they changed the same line differently or one side is not text.

    Lines that both added at one place are all kept, the current side's first. The result has the current side's BOM
    and line endings.
    """
    if base == current or incoming in (base, current):
        return incoming if base == current else current
    ending = text.line_ending(current) or text.line_ending(incoming) or b"\n"
    base_text, current_text = text.decode(base), text.decode(current)
    incoming_text = text.decode(text.with_ending(incoming, ending))
    if base_text is None or current_text is None or incoming_text is None:
        return None
    base_keys, current_lines = Lines.folded(base_text), Lines(current_text)
    ours = _edits(base_keys, current_lines, incoming=False)
    edits = _combine(sorted(ours + _edits(base_keys, Lines(incoming_text), incoming=True)))
    if edits is None:
        return None
    # Untouched lines come from the current side, which may hold them in another Unicode form than the base.
    growth = {(edit.start, edit.end): edit.size - (edit.end - edit.start) for edit in ours}
    pieces, position, shift = [], 0, 0
    for edit in edits:
        pieces += [current_lines.between(position + shift, edit.start + shift), edit.text]
        position, shift = edit.end, shift + growth.pop((edit.start, edit.end), 0)
    pieces = list(filter(None, [*pieces, current_lines.between(position + shift, len(current_lines))]))
    ended = [piece if piece.endswith("\n") else piece + ending.decode() for piece in pieces[:-1]]
    bom = text.BOM if current.startswith(text.BOM.encode()) else ""
    return "".join([bom, *ended, *pieces[-1:]]).encode()


def _edits(base_keys: Lines, side: Lines, *, incoming: bool) -> list[_Edit]:
    keys = Lines.folded(side.body)
    edits = []
    for start, end, new_start, new_end in diffs.changes(base_keys, keys):
        # Line by line where that is plain, so that a change made on both sides is seen as one.
        if end - start == new_end - new_start <= _MOST_SINGLE_LINES:
            spans = [(at, at + 1, at + new_start - start, at + new_start - start + 1) for at in range(start, end)]
        else:
            spans = [(start, end, new_start, new_end)]
        for at, to, first, last in spans:
            edits.append(_Edit(at, to, incoming, last - first, keys.between(first, last), side.between(first, last)))
    return edits


def _combine(edits: list[_Edit]) -> list[_Edit] | None:
    combined: list[_Edit] = []
    for edit in edits:
        last = combined[-1] if combined else None
        if last and (last.start, last.end) == (edit.start, edit.end):
            shorter, longer = sorted((last, edit), key=lambda one: one.size)
            only_adds = edit.start == edit.end or shorter.size >= edit.end - edit.start
            if shorter.key == longer.key or (only_adds and longer.key.startswith(shorter.key)):
                combined[-1] = longer
                continue
        if last and edit.start < last.end:
            return None
        combined.append(edit)
    return combined
