"""Taking in changes that were made outside the journal's commands, as in an editor."""

import os
from collections.abc import Iterable, Iterator

from mycelium.journal import logindex, notes, paths, transaction
from mycelium.journal.entries import Entry
from mycelium.journal.errors import MyceliumError
from mycelium.journal.identity import Identity
from mycelium.journal.notes import ABSENT, Note
from mycelium.journal.paths import NotePath
from mycelium.journal.store import Store


def is_note(path: str) -> bool:
    """Whether a hand-made file at this path is one to keep."""
    return not (paths.is_reserved(path) or paths.is_hidden(path) or paths.is_editor_litter(path))


def take_in(store: Store, changed: Iterable[NotePath], author: Identity | None = None) -> list[Entry]:
    """Store these notes, and log each that differs from what the log says. Returns the new entries."""
    with transaction.begin(store) as current:
        return [entry for batch in notes.in_batches(_load(store, changed)) for entry in current.adopt(batch, author)]


def unlogged(store: Store, folder: NotePath = paths.ROOT) -> list[NotePath]:
    """The notes below a folder that were made, changed or deleted without a log entry. Takes no lock."""
    last = logindex.consult(store, lambda log: log.last_changes())
    logged = {path: entry.version_at(path) for path, entry in last.items() if paths.is_within(path, folder)}
    present = (path for path, _ in notes.walk(store, folder, passed_over=lambda path, reason: None))
    known = (NotePath(path) for path, version in logged.items() if version != ABSENT)
    candidates = {path for path in (*present, *known) if is_note(path)}
    return [note.path for note in _load(store, sorted(candidates)) if note.version != logged.get(note.path, ABSENT)]


def _load(store: Store, wanted: Iterable[NotePath]) -> Iterator[Note]:
    for path in dict.fromkeys(wanted):
        try:
            # A folder that stands where a note stood means that the note is gone.
            yield Note(path) if os.path.isdir(store.resolve(path)) else notes.load(store, paths.parse_removable(path))
        except (MyceliumError, PermissionError) as error:
            store.notify(f"not saved: {path}: {error}")
