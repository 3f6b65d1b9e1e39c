"""Three-way merge by lines. It gives a clean result or none, never conflict markers. No disk involved."""

from typing import NamedTuple

from mycelium.journal import diffs, text


class _Edit(NamedTuple):
    """The base's lines `start:end` become `lines`, which compare as `keys`."""

    start: int
    end: int
    incoming: bool
    keys: list[str]
    lines: list[str]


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
    base_keys = diffs.lines_of(base_text)
    ours = _edits(base_keys, current_text, incoming=False)
    edits = _combine(sorted(ours + _edits(base_keys, incoming_text, incoming=True)))
    if edits is None:
        return None
    # Untouched lines come from the current side, which may hold them in another Unicode form than the base.
    untouched = text.split_lines(current_text)
    untouched = _apply(untouched, [_undo(edit, shift) for edit, shift in zip(ours, _shifts(ours), strict=True)])
    merged = _apply(untouched, edits)
    ended = [line if line.endswith("\n") else line + ending.decode() for line in merged[:-1]]
    bom = text.BOM if current.startswith(text.BOM.encode()) else ""
    return "".join([bom, *ended, *merged[-1:]]).encode()


def _edits(base_keys: list[str], side: str, *, incoming: bool) -> list[_Edit]:
    keys, lines = diffs.lines_of(side), text.split_lines(side)
    edits = []
    for start, end, new_start, new_end in diffs.hunks(base_keys, keys):
        # Line by line where that is plain, so that a change made on both sides is seen as one.
        if end - start == new_end - new_start:
            spans = [(at, at + 1, at + new_start - start, at + new_start - start + 1) for at in range(start, end)]
        else:
            spans = [(start, end, new_start, new_end)]
        edits += [_Edit(at, to, incoming, keys[first:last], lines[first:last]) for at, to, first, last in spans]
    return edits


def _combine(edits: list[_Edit]) -> list[_Edit] | None:
    combined: list[_Edit] = []
    for edit in edits:
        last = combined[-1] if combined else None
        if last and (last.start, last.end) == (edit.start, edit.end):
            shorter, longer = sorted((last, edit), key=lambda one: len(one.keys))
            only_adds = edit.start == edit.end or len(shorter.keys) >= edit.end - edit.start
            if shorter.keys == longer.keys or (only_adds and shorter.keys == longer.keys[: len(shorter.keys)]):
                combined[-1] = longer
                continue
        if last and edit.start < last.end:
            return None
        combined.append(edit)
    return combined


def _shifts(edits: list[_Edit]) -> list[int]:
    """How far each edit's lines lie from where they start in the base."""
    shifts, shift = [], 0
    for edit in edits:
        shifts.append(shift)
        shift += len(edit.lines) - (edit.end - edit.start)
    return shifts


def _undo(edit: _Edit, shift: int) -> _Edit:
    """Puts placeholders back for the base's lines. The same edit, applied later, replaces them again."""
    start = edit.start + shift
    return edit._replace(start=start, end=start + len(edit.lines), lines=[""] * (edit.end - edit.start))


def _apply(lines: list[str], edits: list[_Edit]) -> list[str]:
    result, position = [], 0
    for edit in edits:
        result += lines[position : edit.start] + edit.lines
        position = edit.end
    return result + lines[position:]
