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
from mycelium.journal.store import PENDING, Store

T = TypeVar("T")
Renames = dict[str, str]  # the target of each source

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
        if existing := [note for note in found if note.exists]:
            versions.keep(self.store, existing, logged)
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
        moves = [folder] if folder else [(c.note.path, c.destination) for c in changes if c.op in ("mv", "rm")]
        written = [change.note.path for change in changes if change.op in ("write", "edit")]
        arrivals = [*written, *(destination for _, destination in moves if destination)]
        activity.check_writable(store, new)
        try:
            staged_notes, staged_versions = self._write_ahead(changes, new, records)
            store.make_way(arrivals)
            if self._is_overtaken(touched, folder):
                for record in records:
                    os.unlink(record)
                raise _Overtaken
            # What is removed goes to staging, as one rename takes a whole folder away.
            targets = {store.at(source): store.at(to) if to else store.staging_path() for source, to in moves}
            for source, target in (staged_notes | targets).items():
                disk.rename(source, target)
        except BaseException:
            # Leave no record to stop the Go tool, if the disk lets us settle it now.
            with suppress(OSError):
                recovery.recover(store)
            raise
        try:
            for source, target in staged_versions.items():
                disk.rename(source, target)
            changed = [*map(store.at, arrivals), *targets, *staged_versions.values()]
            disk.sync_folders(map(os.path.dirname, changed))
            self.log(new)
        except OSError as error:
            raise recovery.Unlogged.of(error, "the change was made, and the next one will log it") from error
        with suppress(OSError):  # what is left is settled by the next recovery
            disk.remove_all([*records, *(targets[store.at(source)] for source, to in moves if not to)])
        reserve.replenish(store)
        return new

    def _is_overtaken(self, touched: list[Note], folder: FolderStep | None) -> bool:
        if folder and not folder.destination:
            # A file that was saved into the folder meanwhile has no version, and would go with it.
            inside = {path for path, _ in notes.walk(self.store, folder.source, hidden=True)}
            if not inside <= {note.path for note in touched}:
                return True
        return not all(notes.is_unchanged(self.store, note) for note in touched)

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

    def _write_ahead(self, changes: Sequence[Change], new: list[Entry], records: list[str]) -> tuple[Renames, Renames]:
        """Stage the new notes and their versions, then publish the records. Returns the renames left for each."""
        store = self.store
        files: list[disk.NewFile] = []

        def stage(content: bytes, mode: int = 0o600, like: os.stat_result | None = None) -> str:
            files.append(disk.NewFile(store.staging_path(), content, mode, like))
            return files[-1].path

        staged_records = {stage(pending.encode(entry)): record for entry, record in zip(new, records, strict=True)}
        staged_notes, staged_versions = {}, {}
        for (op, note, content, *_), entry in zip(changes, new, strict=True):
            if op in ("write", "edit"):
                staged_notes[stage(content, 0o666, note.stat)] = store.at(note.path)
                if file := versions.encode(store, entry.text("version"), content, note if note.exists else None):
                    staged_versions[stage(file.content)] = store.at(file.path)
        disk.create(files)
        for source, record in staged_records.items():
            disk.rename(source, record)
        disk.sync_folders([store.at(PENDING)])
        return staged_notes, staged_versions
