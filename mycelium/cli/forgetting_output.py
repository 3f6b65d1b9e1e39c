"""What `forget` says that it did, or would do. The forgotten text is never among it."""

from collections.abc import Iterable, Iterator

from mycelium.journal import notes, text
from mycelium.journal.forgetting import Erased
from mycelium.journal.forgetting_text import Blanked

_NAMED = 20


def erased_lines(erased: Erased, *, is_done: bool) -> Iterator[str]:
    if not erased.notes:
        yield "nothing to erase: it was forgotten already"
        return
    verb = "erased" if is_done else "would erase"
    yield from _bounded(f"{verb} {path}" for path in (*erased.notes, *erased.copies))
    names = text.clip(", ".join(sorted(set(erased.names).difference(erased.notes))), 400)
    yield text.one_line(f"{verb} {text.count(len(erased.versions), 'version')}{names and ', also as '}{names}")
    yield from _bounded(
        f"{'kept' if is_done else 'would keep'} {_named(kept)}, which {other} has or had too; forget that as well"
        for other, kept in erased.shared.items()
    )
    yield "the log keeps its paths and rationales; `forget --text` blanks those"


def _named(versions: list[str]) -> str:
    more = f" and {len(versions) - 3:,} more" if len(versions) > 3 else ""
    return "version " + ", ".join(map(notes.short, versions[:3])) + more


def blanked_lines(blanked: Blanked, *, is_done: bool) -> Iterator[str]:
    verb = "blanked" if is_done else "would blank"
    yield from _bounded(f"{verb} it in {path}" for path in (*blanked.notes, *blanked.other_files))
    counts = {"note": len(blanked.notes), "version": blanked.versions, "log line": blanked.log_lines}
    if any(counts.values()):
        yield f"{verb} it in " + ", ".join(text.count(count, noun) for noun, count in counts.items())
    elif not blanked.other_files:
        yield "nothing to blank: the text is in no note, version or free text of the log"
    if blanked.damaged_versions:
        damaged = text.count(blanked.damaged_versions, "damaged version")
        yield f"{'erased' if is_done else 'would erase'} {damaged}, which cannot be searched"
    if blanked.identifiers:
        lines = text.count(blanked.identifiers, "log line")
        yield f"it stays in {lines} as part of a key, an id or a hash, which are never changed"
    yield from _bounded(f"passed over {path}: {reason}" for path, reason in blanked.passed_over.items())


def _bounded(lines: Iterable[str]) -> Iterator[str]:
    every = list(lines)
    yield from map(text.one_line, every[:_NAMED])
    if len(every) > _NAMED:
        yield f"(and {len(every) - _NAMED:,} more)"
