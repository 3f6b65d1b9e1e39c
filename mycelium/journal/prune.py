"""Dropping old versions to free space. The log keeps every entry, and every note keeps its present version."""

import os
from typing import NamedTuple

from mycelium.journal import clock, disk, entries, external, logindex, notes, past, reserve, transaction, versions
from mycelium.journal.errors import BadInput
from mycelium.journal.store import VERSIONS, Store, silent
from mycelium.journal.transaction import Transaction


class Pruned(NamedTuple):
    versions: int
    freed_bytes: int


def prune(store: Store, age: str) -> Pruned:
    """Drop the versions that no note has held for this long, so that any change since can still be undone."""
    span = clock.parse_age(age)
    if span is None:
        raise BadInput(f"{age[:40]!r} is not an age; give a number and a unit (s, m, h, d, w or y), as in 90d")
    store.require_root()
    before = clock.now() - span
    begun: list[tuple[int, int]] = []

    def attempt(_: bool) -> Pruned:
        with transaction.begin(store) as current:
            files = versions.files(store)
            doomed = _unused_since(store, before, files)
            if doomed and not begun:  # the second try on a full disk goes on with what the first has logged
                size = disk.bytes_in(store.at(VERSIONS))
                _log(current, before, len(doomed))
                begun.append((len(doomed), size))
            _delete(store, doomed, files)
            reserve.replenish(store)
            if not begun:
                return Pruned(0, 0)
            count, size = begun[0]
            return Pruned(count, max(0, size - disk.bytes_in(store.at(VERSIONS))))

    return reserve.drawn_on(store, attempt)


def _unused_since(store: Store, before: int, files: dict[str, list[str]]) -> set[str]:
    changes, last = logindex.consult(store, lambda log: (list(log.entries([entries.CHANGE])), log.last_changes()))
    named = {version for entry in changes for version in past.versions_in(entry)}
    needed = {version for entry in changes if entry.moment >= before for version in past.versions_in(entry)}
    # What the log last says of a note may be all that is left of it after a raw `rm`.
    needed.update(entry.version_at(path) for path, entry in last.items())
    present = (path for path, _ in notes.walk(store, passed_over=silent))
    needed.update(note.version for note in external.load_all(store, filter(external.is_note, present)))
    stand_ins = versions.with_stand_ins(store, named, files)
    for version in files.keys() - stand_ins:
        if any(os.lstat(store.at(file)).st_mtime_ns >= before for file in files[version]):
            needed.add(version)
    return files.keys() - versions.with_stand_ins(store, needed, files)


def _log(current: Transaction, before: int, count: int) -> None:
    fields = {"op": "prune", "payload": {"before": clock.timestamp(max(0, before)), "versions": count}}
    current.log([entries.compose_tracked(current.now(), current.store.identity, fields)])


def _delete(store: Store, doomed: set[str], files: dict[str, list[str]]) -> None:
    """No version goes before all that rest on it have gone or been stored whole, so a crash damages none.

    Whatever can go does so before anything is stored, since the disk may be full.
    """
    bases = {version: delta.base for version, delta in versions.deltas(store)}
    disk.sync_folders([store.at(VERSIONS)])  # a killed run may have deleted some, and not synced that
    while doomed:
        if free := doomed - set(bases.values()):
            gone = [file for version in free for file in files[version]]
            doomed = doomed - free
        else:
            resting = (version for version, base in bases.items() if base in doomed and version not in doomed)
            if (version := next(resting, None)) is None:  # damaged deltas that rest on one another
                bases.clear()
                continue
            content = versions.get_exact(store, version)
            if content is not None:
                versions.publish(store, [versions.encode_whole(version, content)])
            free, gone = {version}, [versions.path_of(version, versions.DELTA)] * (content is not None)
        for file in gone:
            disk.remove(store.at(file))
        disk.sync_folders([store.at(VERSIONS)])
        for version in free:
            bases.pop(version, None)
