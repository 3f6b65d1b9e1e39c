"""What has changed here since the last sync. A file whose stamp is unchanged is not opened."""

import os
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from mycelium.journal import activity, cache, clock, entries, external, logindex, notes, paths, transaction
from mycelium.journal.errors import MyceliumError
from mycelium.journal.logindex import LogView
from mycelium.journal.notes import ABSENT, Note
from mycelium.journal.paths import NotePath
from mycelium.journal.store import Store
from mycelium.journal.transaction import Transaction
from mycelium.sync import rules
from mycelium.sync.repository import blob_id
from mycelium.sync.state import State


class Survey(NamedTuple):
    """The journal at one moment, so that no note leaves without its log lines."""

    versions: dict[NotePath, str]  # of the notes that differ from the base
    logs: dict[str, int]  # the size of each log file that may have something new
    stamps: dict[str, int]
    skipped: dict[str, str]  # what cannot be shared, and why
    private: int  # how many notes stay home

    def __bool__(self) -> bool:
        return bool(self.versions or self.logs)


def take(store: Store, state: State) -> Survey:
    """Hand edits are logged on the way, and the stamps of unchanged notes are added to `state`."""
    if not state.stamps:
        logindex.consult(store, lambda log: None)  # the first use of the index is slow, and needs no lock
    with transaction.begin(store) as current:
        return look(store, state, current)


def look(store: Store, state: State, current: Transaction | None = None) -> Survey:
    """Without a transaction it changes nothing on disk."""
    began = clock.now()
    skipped: dict[str, str] = {}
    present = _listing(store, skipped)
    private = set() if state.private else set(filter(rules.is_private, present))
    log_files = changed_logs(store, state)
    suspects = {path for path, found in present.items() if state.stamps.get(path) != cache.stamp(found)}
    suspects |= {NotePath(path) for path in state.base.keys() - present.keys() if not rules.is_log(path)}
    suspects = {path for path in suspects if state.private or not rules.is_private(path)}
    logged: dict[str, str] = {}
    if suspects or log_files:
        logged = logindex.consult(store, lambda log: _logged_versions(log, suspects, min(log_files, default="")))
    # A note that was written and then deleted by hand, all since the last sync, is known to the log alone.
    suspects |= {NotePath(path) for path, version in logged.items() if version != ABSENT and path not in present}
    wanted = [
        path
        for path in sorted(suspects)
        if (state.private or not rules.is_private(path))
        and (
            external.is_note(path)
            or path in state.base
            or (logged.get(path, ABSENT) != ABSENT and not paths.is_hidden(path))
        )
        and skipped.keys().isdisjoint(paths.lineage(path))
    ]
    versions: dict[NotePath, str] = {}
    stamps: dict[str, int] = {}
    adopted = False
    for batch in notes.in_batches(_load(store, wanted, present, skipped)):
        if current and (edited := [note for note in batch if note.version != logged.get(note.path, ABSENT)]):
            adopted |= bool(current.adopt(edited))
        for note in batch:
            is_changed = (blob_id(note.content) if note.exists else None) != state.base.get(note.path)
            if is_changed and note.path not in state.held:
                versions[note.path] = note.version
            if note.stat:
                (stamps if is_changed else state.stamps)[note.path] = cache.settled_stamp(note.stat, began)
    sizes = {}
    for file, found in (changed_logs(store, state) if adopted else log_files).items():
        if objection := rules.objection(file, found.st_size):
            skipped[file] = objection
        else:
            sizes[file], stamps[file] = found.st_size, cache.settled_stamp(found, began)
    return Survey(versions, sizes, stamps, skipped, len(private))


def changed_logs(store: Store, state: State) -> dict[str, os.stat_result]:
    return {
        file: found for file, found in activity.files(store).items() if state.stamps.get(file) != cache.stamp(found)
    }


def _listing(store: Store, skipped: dict[str, str]) -> dict[NotePath, os.stat_result]:
    present = {}
    for path, entry in notes.walk(store, passed_over=skipped.__setitem__):
        try:
            present[path] = entry.stat(follow_symlinks=False)
        except FileNotFoundError:  # an editor's file, gone again
            continue
        except PermissionError:
            skipped[path] = "it cannot be read"
    return present


def _logged_versions(log: LogView, suspects: set[NotePath], first_log_file: str) -> dict[str, str]:
    """What the log last says of these notes, and of each that was changed on or after that file's day."""
    day = clock.parse_timestamp("-".join(first_log_file.split("/")[1:4]))
    recent = () if day is None else log.entries([entries.CHANGE], day)
    found: dict[str, str] = {}
    for entry in recent:
        for path in filter(None, (entry.path, entry.source)):
            found.setdefault(path, entry.version_at(path))
    older = ((path, log.last_change(path)) for path in suspects - found.keys())
    return dict(chain(found.items(), ((path, last.version_at(path)) for path, last in older if last)))


def _load(
    store: Store, wanted: list[NotePath], present: dict[NotePath, os.stat_result], skipped: dict[str, str]
) -> Iterator[Note]:
    for path in wanted:
        if objection := rules.objection(path, present[path].st_size if path in present else 0):
            if path in present:
                skipped[path] = objection
            continue
        try:
            yield notes.load(store, path) if path in present else Note(path)
        except (MyceliumError, PermissionError):
            skipped[path] = "it cannot be read"
