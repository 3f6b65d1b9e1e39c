"""Whether notes, log, versions and pending records agree, and mending them where they do not."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from mycelium.journal import (
    activity,
    disk,
    entries,
    external,
    limits,
    notes,
    past,
    pending,
    recovery,
    reserve,
    text,
    transaction,
    versions,
)
from mycelium.journal.advice import Finding
from mycelium.journal.errors import MyceliumError
from mycelium.journal.notes import ABSENT
from mycelium.journal.paths import NotePath
from mycelium.journal.store import ARRIVAL, INDEX, LOCK, REWRITE_PLAN, SET_ASIDE, VERSIONS, Store, silent

DAMAGED = ".damaged"  # added to the name of a version's file that cannot be read, which is kept for salvage


class Size(NamedTuple):
    notes: int
    note_bytes: int
    log_entries: int
    log_bytes: int
    versions: int
    version_bytes: int
    index_bytes: int


class Checkup(NamedTuple):
    size: Size
    problems: list[Finding]  # pending, hand_edit, damaged_version: `repair` mends these
    notices: list[Finding]  # torn_line, missing_versions, set_aside, odd_file: a healthy journal can have these

    @property
    def is_healthy(self) -> bool:
        return not self.problems


def check(store: Store) -> Checkup:
    """Changes nothing, and needs no write access."""
    store = Store(store.root, store.identity, silent, store.lock_timeout)  # what it would say is in the notices
    notices: list[Finding] = []
    files = versions.files(store)
    damaged = _damaged(store, files)
    problems = _problems(store, damaged)
    if problems and os.access(store.at(LOCK), os.W_OK):
        from mycelium.journal.lock import locked

        # A change that is under way looks like one that was interrupted.
        with suppress(MyceliumError, PermissionError), locked(store):
            files = versions.files(store)
            problems = _problems(store, _damaged(store, {one: files[one] for one in damaged if one in files}))
    note_sizes = _note_sizes(store, notices)
    logs = activity.files(store)
    log_entries = sum(_count_entries(store, file, notices) for file in sorted(logs))
    if missing := _missing(store, files):
        detail = f"{missing:,} that the log names were pruned, forgotten, or written by the Go tool or elsewhere"
        notices.append(Finding("missing_versions", VERSIONS, detail))
    for name in disk.names_in(store.resolve(SET_ASIDE)):
        notices.append(Finding("set_aside", f"{SET_ASIDE}/{name}", "recovery could not settle it; delete it once read"))
    log_bytes = sum(found.st_size for found in logs.values())
    stored = sum(map(_is_stored, files.values()))
    version_bytes, index_bytes = (disk.bytes_in(store.resolve(folder)) for folder in (VERSIONS, INDEX))
    size = Size(len(note_sizes), sum(note_sizes), log_entries, log_bytes, stored, version_bytes, index_bytes)
    return Checkup(size, problems, notices)


def repair(store: Store) -> list[Finding]:
    """Mend every problem, and store each note that the Go tool wrote. Returns the problems that were there."""
    store.require_root()
    found = _problems(store, _damaged(store, versions.files(store)))

    def attempt(_: bool) -> None:
        with transaction.begin(store) as current:
            present = (path for path, _ in notes.walk(store, passed_over=silent) if external.is_note(path))
            wanted = [*external.unlogged(store), *present]
            for batch in notes.in_batches(external.load_all(store, wanted)):
                current.adopt(batch)  # which also stores a damaged version again, if a note still is that version
            _set_damaged_aside(current)
            reserve.replenish(store)

    reserve.drawn_on(store, attempt)
    return found


def _problems(store: Store, damaged: list[str]) -> list[Finding]:
    found, changing = [], set()
    for path in recovery.unfinished(store):
        record = None if path == REWRITE_PLAN else pending.decode(recovery.read_record(store, path))
        if record:
            changing |= {record.entry.path, record.entry.source}
            detail = f"an interrupted {record.entry.action} of {record.entry.path}"
        else:
            detail = "an interrupted forget" if path == REWRITE_PLAN else "an unreadable record"
        found.append(Finding("pending", path, detail))
    if disk.lstat(store.at(ARRIVAL)):
        found.append(Finding("pending", ARRIVAL, "an interrupted sync"))
    for path in external.unlogged(store):
        if path not in changing:
            how = "written" if notes.is_there(store, path) else "removed"
            found.append(Finding("hand_edit", path, f"{how} outside the CLI, and not logged yet"))
    if damaged:
        holders = {version: entry.path for entry in past.changes(store) for version in past.versions_in(entry)}
        for version in damaged:
            detail = f"version {notes.short(version)} cannot be read"
            found.append(Finding("damaged_version", holders.get(version, VERSIONS), detail))
    return found


def _is_stored(files: Iterable[str]) -> bool:
    return any(file.endswith(versions.WHOLE) for file in files)  # which a delta's name ends in too


def _damaged(store: Store, files: dict[str, list[str]]) -> list[str]:
    return [
        version for version, held in files.items() if _is_stored(held) and versions.get_exact(store, version) is None
    ]


def _set_damaged_aside(current: transaction.Transaction) -> None:
    store = current.store
    files = versions.files(store)
    if damaged := _damaged(store, files):
        fields = {"op": "set_aside", "payload": {"versions": len(damaged)}, "rationale": "stored versions were damaged"}
        current.log([entries.compose_tracked(current.now(), store.identity, fields)])
    # Whole ones first: a good delta may lie behind a bad whole copy, and others may rest on that.
    for form in (versions.WHOLE, versions.DELTA):
        for version in _damaged(store, {version: files[version] for version in damaged}):
            if (file := versions.path_of(version, form)) in files[version]:
                disk.rename(store.at(file), store.at(file + DAMAGED))
    disk.sync_folders([store.at(VERSIONS)])


def _missing(store: Store, files: dict[str, list[str]]) -> int:
    named = {version for entry in past.changes(store) for version in past.versions_in(entry)} - {ABSENT}
    return sum(all(file.endswith(DAMAGED) for file in files.get(version, ())) for version in named)


def _note_sizes(store: Store, notices: list[Finding]) -> list[int]:
    def passed_over(path: NotePath, reason: str) -> None:
        notices.append(Finding("odd_file", path, f"{reason}, so it is neither searched nor saved"))

    sizes = []
    for path, file in notes.walk(store, passed_over=passed_over):
        with suppress(FileNotFoundError):
            size = file.stat(follow_symlinks=False).st_size
            if size > limits.NOTE_BYTES:
                passed_over(path, f"larger than {text.amount(limits.NOTE_BYTES)}")
            elif not os.access(file.path, os.R_OK):
                passed_over(path, "unreadable")
            elif external.is_note(path):
                sizes.append(size)
    return sizes


def _count_entries(store: Store, file: str, notices: list[Finding]) -> int:
    count = 0
    for number, line in _numbered_lines(store, file):
        loaded = entries.load(line)
        is_entry = loaded is not None and "op" in loaded[0] and "ts" in loaded[0]
        count += is_entry
        if not is_entry and line.strip():
            notices.append(Finding("torn_line", file, f"line {number} is not an entry, and readers skip it"))
    return count


def _numbered_lines(store: Store, file: str) -> Iterator[tuple[int, bytes]]:
    with suppress(FileNotFoundError):
        yield from enumerate(activity.lines(store, file), 1)
