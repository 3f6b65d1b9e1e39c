"""Taking in changes that were made outside the journal's commands, as in an editor."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from mycelium.journal import cache, clock, disk, logindex, notes, paths, transaction
from mycelium.journal.entries import Entry
from mycelium.journal.errors import MyceliumError
from mycelium.journal.identity import Identity
from mycelium.journal.notes import ABSENT, Note
from mycelium.journal.paths import NotePath
from mycelium.journal.store import Store, silent

_NOTES_PER_LOCK = 200  # so that a long intake does not keep writers waiting
_SCAN_MARKER = "scanned"
_COARSEST_FILE_TIME = 2 * clock.SECOND


def is_note(path: str) -> bool:
    """Whether a hand-made file at this path is one to keep."""
    return not (paths.is_reserved(path) or paths.is_hidden(path) or paths.is_editor_litter(path))


def take_in(store: Store, changed: Iterable[NotePath], author: Identity | None = None) -> list[Entry]:
    """Store these notes, and log each that differs from what the log says. Returns the new entries."""
    wanted, logged = list(dict.fromkeys(changed)), []
    for start in range(0, len(wanted), _NOTES_PER_LOCK):
        with transaction.begin(store) as current:
            for batch in notes.in_batches(load_all(store, wanted[start : start + _NOTES_PER_LOCK])):
                logged += current.adopt(batch, author)
    return logged


def unlogged(
    store: Store, folder: NotePath = paths.ROOT, *, since: int = 0, thoroughly: Collection[str] = ()
) -> list[NotePath]:
    """The notes below a folder that were made, changed or deleted without a log entry. Takes no lock.

    A logged note that has not been touched `since` is not read, unless it is in a folder to check `thoroughly`.
    """
    last = logindex.consult(store, lambda log: log.last_changes())
    logged = {path: entry.version_at(path) for path, entry in last.items() if paths.is_within(path, folder)}
    candidates = {NotePath(path) for path, version in logged.items() if version != ABSENT}
    for path, entry in notes.walk(store, folder, passed_over=silent):
        found = disk.lstat(entry.path) if since and path in candidates else None
        if found and found.st_ctime_ns < since and not any(paths.is_within(path, moved) for moved in thoroughly):
            candidates.remove(path)
        else:
            candidates.add(path)
    loaded = load_all(store, sorted(filter(is_note, candidates)))
    return [note.path for note in loaded if note.version != logged.get(note.path, ABSENT)]


def last_scan(store: Store) -> int:
    """A time before which every hand edit has been taken in; 0 if none is known."""
    marker = cache.location(store, _SCAN_MARKER, create=False)
    recorded = disk.read(marker) if marker else b""
    return int(recorded) if recorded.isdigit() and len(recorded) < 20 and int(recorded) < clock.now() else 0


def note_scan(store: Store, started_at: int) -> None:
    if marker := cache.location(store, _SCAN_MARKER, create=True):
        with suppress(OSError), open(marker, "w") as file:
            file.write(str(started_at - _COARSEST_FILE_TIME))


def load_all(store: Store, wanted: Iterable[NotePath]) -> Iterator[Note]:
    for path in dict.fromkeys(wanted):
        try:
            # A folder that stands where a note stood means that the note is gone.
            yield Note(path) if os.path.isdir(store.resolve(path)) else notes.load(store, paths.parse_removable(path))
        except (MyceliumError, PermissionError) as error:
            store.notify(f"not saved: {path}: {error}")
