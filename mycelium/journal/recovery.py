"""Settling what a crash left behind. Each step can be interrupted and run again. Call it under the lock."""

import errno
import hashlib
import os
import stat
from contextlib import suppress

from mycelium.journal import activity, clock, disk, entries, notes, pending, versions
from mycelium.journal.entries import Entry
from mycelium.journal.errors import DISK_FULL, MyceliumError, StorageError
from mycelium.journal.paths import NotePath
from mycelium.journal.store import ARRIVAL, PENDING, REWRITE_PLAN, SET_ASIDE, STAGING, Store

GO_TEMP_PREFIX = ".mycelium-write-"
_LARGEST_RECORD_BYTES = 16 << 20


class Unlogged(StorageError):
    """The change was made, but the disk failed before it was logged. Its record waits for the next recovery."""


def unfinished(store: Store) -> list[str]:
    """The paths of records that wait for recovery."""
    found = [f"{PENDING}/{name}" for name in disk.names_in(store.resolve(PENDING)) if name.endswith(".json")]
    return [*found, REWRITE_PLAN] if disk.lstat(store.at(REWRITE_PLAN)) else found


def recover(store: Store) -> None:
    if disk.lstat(store.at(ARRIVAL)):
        from mycelium.journal import arrivals

        arrivals.finish(store)
    waiting = unfinished(store)
    if REWRITE_PLAN in waiting:
        from mycelium.journal import rewrite

        waiting.remove(REWRITE_PLAN)
        if not rewrite.finish(store):
            _set_aside(store, REWRITE_PLAN, None)
    # Before the records: on a full disk this makes room for their log lines.
    for name in disk.names_in(store.at(STAGING)):
        with suppress(PermissionError):  # a removed folder of another user's must not block the journal
            disk.remove(store.at(f"{STAGING}/{name}"))
    if waiting:
        _settle(store, {path: pending.decode(read_record(store, path)) for path in waiting})


def read_record(store: Store, path: str) -> bytes:
    """Empty for anything that cannot be a record, such as a folder or a symlink."""
    found = disk.lstat(store.at(path))
    if found and stat.S_ISREG(found.st_mode) and found.st_size <= _LARGEST_RECORD_BYTES:
        with suppress(PermissionError, FileNotFoundError):  # doctor looks without the lock
            return disk.read(store.at(path))
    return b""


def _settle(store: Store, records: dict[str, pending.Record | None]) -> None:
    logged = activity.secure_logged(store, [record.entry for record in records.values() if record])
    applied: list[Entry] = []
    settled, written_in = [], set()
    for path, record in records.items():
        if record and record.entry.text("tx_id") not in logged:
            entry = record.entry
            at_source = _version(store, entry.source) if entry.op == "mv" else None
            outcome = pending.outcome(record, _version(store, entry.path), at_source)
            if outcome == pending.UNCLEAR:
                _set_aside(store, path, entry)
                continue
            if outcome == pending.APPLIED:
                applied.append(pending.as_recovered(entry))
                logged.add(entry.text("tx_id"))
            elif entry.op in ("write", "edit"):
                written_in.add(entry.path.rpartition("/")[0])
        if record:
            settled.append(path)
        else:
            _set_aside(store, path, None)
    if applied:
        _secure(store, applied)
    activity.append(store, sorted(applied, key=lambda entry: entry.moment))
    for folder in written_in:
        _remove_go_temp_files(store, folder)
    for path in settled:
        disk.remove(store.at(path))
    # This syncs the folder. A record that came back after a power cut would be judged by later changes.
    _remove_go_temp_files(store, PENDING)


def _version(store: Store, path: NotePath) -> str | None:
    try:
        return notes.load(store, path).version
    except MyceliumError:
        return None
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.ENAMETOOLONG):  # these would be the same at every try
            raise
        return None


def _secure(store: Store, applied: list[Entry]) -> None:
    """The crash may have come before these changes were synced, or their versions stored."""
    touched = [path for entry in applied for path in (entry.path, entry.source) if path]
    disk.sync_folders(folder for path in touched for folder in store.folders_above(path) if disk.is_folder(folder))
    try:
        for batch in notes.in_batches(notes.load(store, entry.path) for entry in applied if entry.op != "rm"):
            versions.keep(store, [note for note in batch if note.exists])
    except OSError as error:
        if error.errno not in DISK_FULL:  # the notes are in place, and are stored before they next change
            raise


def _remove_go_temp_files(store: Store, folder: str) -> None:
    """The folder is synced too, so that nothing comes back once the record that led here is gone."""
    if disk.is_folder(store.at(folder)):
        for name in disk.names_in(store.at(folder)):
            if name.startswith(GO_TEMP_PREFIX):
                disk.remove(store.at(f"{folder}/{name}"))
        disk.sync_folders([store.at(folder)])


def _set_aside(store: Store, path: str, intended: Entry | None) -> None:
    """Keep a record that cannot be settled, log that, and carry on.

    The entry's id comes from the record, and the search for it starts on the record's day, so a rerun finds it.
    """
    written_at = os.lstat(store.at(path)).st_mtime_ns
    digest = hashlib.sha256(os.fsencode(f"{path} {written_at}")).hexdigest()[:20]
    tx_id, kept_as = f"set-aside-{digest}", f"{SET_ASIDE}/{digest}.json"
    earlier = activity.newest_first(store, max(0, min(written_at, clock.now()) - 60 * clock.SECOND))
    entry = next((entry for entry in earlier if entry.text("tx_id") == tx_id), None)
    why = "the note matches neither side of an interrupted change" if intended else "a pending record was unreadable"
    details = {"record": kept_as} | {key: intended.text(key) for key in ("tx_id", "op", "agent_id") if intended}
    fields = {
        "tx_id": tx_id,
        "op": "set_aside",
        "path": intended and intended.path,
        "payload": details,
        "rationale": why,
    }
    activity.append_once(store, [entry or entries.compose(clock.now(), store.identity, fields)])
    os.makedirs(store.resolve(SET_ASIDE), 0o700, exist_ok=True)
    store.make_way([kept_as])
    disk.rename(store.at(path), store.at(kept_as))
    disk.sync_folders([store.at(SET_ASIDE)])
    store.notify(f"{why}; kept it as {kept_as}")
