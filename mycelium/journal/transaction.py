"""The one path that every change takes: lock, recover, check, write ahead, apply, log, clear."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeVar

from mycelium.journal import activity, clock, disk, entries, identity, notes, pending, recovery, reserve, versions
from mycelium.journal.entries import Entry
from mycelium.journal.errors import MyceliumError, StorageError
from mycelium.journal.identity import Identity
from mycelium.journal.lock import locked
from mycelium.journal.notes import ABSENT, Note
from mycelium.journal.paths import NotePath
from mycelium.journal.store import PENDING, VERSIONS, Store

T = TypeVar("T")

_ATTEMPTS = 5


class Change(NamedTuple):
    """What to do to a note: `write` or `edit` it to hold `content`, `rm` it, or `mv` it to `destination`."""

    op: str
    note: Note
    content: bytes = b""
    destination: NotePath | None = None
    details: dict[str, Any] | None = None  # further fields for the log entry


class FolderStep(NamedTuple):
    """One rename that carries out all the changes at once. Without a destination the folder is removed."""

    source: NotePath
    destination: NotePath | None


class _Overtaken(Exception):
    """An editor, which our lock does not stop, changed a note after we read it."""


def run(store: Store, work: Callable[["Transaction"], T]) -> T:
    """Do some work in a transaction, starting it again if a hand edit overtakes it."""
    for _ in range(_ATTEMPTS):
        with suppress(_Overtaken), begin(store) as transaction:
            return work(transaction)
    raise MyceliumError("another program keeps changing the note; nothing was changed, so try again")


@contextmanager
def begin(store: Store) -> Iterator["Transaction"]:
    store.identity.check()
    try:
        with locked(store):
            store.lay_out()
            recovery.recover(store)
            yield Transaction(store)
    except OSError as error:
        raise StorageError.of(error) from error


class Transaction:
    """What may be done while the lock is held. Make one with `run`, or with `begin` if it commits no change."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._latest = 0
        self._last_change: dict[str, Entry | None] = {}

    def now(self, after: Entry | None = None) -> int:
        """A later time on each call. A note's changes stay in order even if a clock was set back."""
        self._latest = max(clock.now(), self._latest + 1)
        return max(self._latest, after.moment + 1 if after else 0)

    def log(self, new: Sequence[Entry]) -> None:
        activity.append(self.store, new)
        for entry in new:
            if entry.topic == entries.CHANGE:
                self._last_change.update(dict.fromkeys((entry.path, entry.source), entry))

    def last_change(self, path: str) -> Entry | None:
        """The last logged change of an adopted note."""
        return self._last_change[path]

    def adopt(self, found: Sequence[Note], author: Identity | None = None) -> list[Entry]:
        """Store these notes as they are, and log each that differs from what the log last says of it."""
        self._look_up(found, recent_only=True)
        if differing := [note for note in found if note.version != self._logged_version(note.path)]:
            self._look_up(differing, recent_only=False)
        logged: dict[str, str] = {note.path: self._logged_version(note.path) for note in found}
        versions.keep(self.store, [note for note in found if note.exists], logged)
        author = author or self.store.identity._replace(agent_id=identity.EXTERNAL)
        new = [
            entries.compose_tracked(
                self.now(self._last_change[note.path]),
                author,
                {
                    "op": "external_write" if note.exists else "external_rm",
                    "path": note.path,
                    "version": note.version if note.exists else None,
                    "prior_version": logged[note.path],
                },
            )
            for note in found
            if note.version != logged[note.path]
        ]
        self.log(new)
        return new

    def _look_up(self, found: Sequence[Note], *, recent_only: bool) -> None:
        from mycelium.journal import logindex

        self._last_change |= logindex.consult(
            self.store, lambda log: {note.path: log.last_change(note.path) for note in found}, recent_only=recent_only
        )

    def _logged_version(self, path: str) -> str:
        last = self._last_change[path]
        return last.version_at(path) if last else ABSENT

    def commit(self, changes: Sequence[Change], folder: FolderStep | None = None) -> list[Entry]:
        """Make the changes, each to a different path, and return once they and their log lines are durable."""
        store = self.store
        touched = [change.note for change in changes]
        touched += [Note(change.destination) for change in changes if change.destination]
        if unadopted := [note for note in touched if note.path not in self._last_change]:
            self.adopt(unadopted)
        new = [self._entry_for(change) for change in changes]
        records = [store.at(f"{PENDING}/{entry.text('tx_id')}.json") for entry in new]
        try:
            renames = self._write_ahead(changes, new, records)
            if not all(notes.is_unchanged(store, note) for note in touched):
                for record in records:
                    os.unlink(record)
                raise _Overtaken
            folders, removed = self._apply(changes, folder, renames)
        except BaseException:
            # Leave no record to stop the Go tool, if the disk lets us settle it now.
            with suppress(OSError):
                recovery.recover(store)
            raise
        try:
            disk.sync_folders(folders)
            self.log(new)
        except OSError as error:
            raise StorageError.of(error, "the change was made, and the next one will log it") from error
        with suppress(OSError):  # what is left is settled by the next recovery
            for path in (*records, *removed):
                disk.remove(path)
        reserve.replenish(store)
        return new

    def _entry_for(self, change: Change) -> Entry:
        note = change.note
        fields: dict[str, Any] = {"op": change.op, "path": change.destination or note.path}
        if change.op == "mv":
            fields |= {"version": note.version, "from": note.path}
        else:
            version = None if change.op == "rm" else notes.version_of(change.content)
            fields |= {"version": version, "prior_version": note.version}
        moment = max(self.now(self._last_change[path]) for path in {note.path, fields["path"]})
        return entries.compose_tracked(moment, self.store.identity, fields | (change.details or {}))

    def _write_ahead(self, changes: Sequence[Change], new: list[Entry], records: list[str]) -> dict[str, str]:
        """Stage the new notes and their versions, then publish the records. Returns the staged file by target."""
        store = self.store
        staged: dict[str, disk.NewFile] = {}
        for change, entry, record in zip(changes, new, records, strict=True):
            staged[record] = disk.NewFile(store.staging_path(), pending.encode(entry))
            if change.op in ("write", "edit"):
                note = change.note
                staged[store.at(note.path)] = disk.NewFile(store.staging_path(), change.content, 0o666, note.stat)
                if file := versions.encode(store, entry.text("version"), change.content, note if note.exists else None):
                    staged[store.at(file.path)] = disk.NewFile(store.staging_path(), file.content)
        disk.create(list(staged.values()))
        for record in records:
            disk.rename(staged.pop(record).path, record)
        disk.sync_folders([store.at(PENDING)])
        return {target: file.path for target, file in staged.items()}

    def _apply(
        self, changes: Sequence[Change], folder: FolderStep | None, staged: dict[str, str]
    ) -> tuple[list[str], list[str]]:
        """Returns the folders to sync, destinations first, and what to delete once the changes are logged."""
        store = self.store
        moves = [folder] if folder else [(c.note.path, c.destination) for c in changes if c.op in ("mv", "rm")]
        written = [change.note.path for change in changes if change.op in ("write", "edit")]
        arrivals = [*written, *(destination for _, destination in moves if destination)]
        for parent in {os.path.dirname(store.at(path)) for path in arrivals}:
            if not os.path.isdir(parent):
                os.makedirs(parent)
        for target, file in staged.items():
            disk.rename(file, target)
        removed = []
        for source, destination in moves:
            if destination is None:
                removed.append(store.staging_path())
            disk.rename(store.at(source), store.at(destination) if destination else removed[-1])
        affected = [*arrivals, *(source for source, _ in moves)]
        return [*(above for path in affected for above in store.folders_above(path)), store.at(VERSIONS)], removed
