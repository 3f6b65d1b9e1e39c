"""The log's files: which there are, appending to them, and reading them without the index."""

import os
import stat
from collections.abc import Iterable, Iterator
from itertools import groupby

from mycelium.journal import clock, disk, entries, identity, notes
from mycelium.journal.entries import Entry
from mycelium.journal.errors import MyceliumError
from mycelium.journal.store import ACTIVITY, Store


def day_folder(moment: int) -> str:
    return f"{ACTIVITY}/{clock.format_time(moment, '%Y/%m/%d')}"


def file_for(entry: Entry) -> str:
    agent = entry.text("agent_id")
    # Go 0.2.1 leaves pending records under ids that are no safe file name.
    return f"{day_folder(entry.moment)}/{agent if identity.is_valid_agent_id(agent) else 'agent'}.jsonl"


def append(store: Store, new: Iterable[Entry]) -> None:
    """Durably log entries, each in the file for its author and day. Call it under the lock."""
    lines: dict[str, list[bytes]] = {}
    for entry in new:
        lines.setdefault(file_for(entry), []).append(entry.raw)
    for file, raws in lines.items():
        disk.append_lines(_locate(store, file), b"\n".join([*raws, b""]), store.folders_above(file))


def check_writable(store: Store, new: Iterable[Entry]) -> None:
    """Find out before a change, not after it, that its log file will not take a line."""
    for file in set(map(file_for, new)):
        with disk.opened(_locate(store, file), os.O_RDWR | os.O_CREAT):
            pass


def _locate(store: Store, file: str) -> str:
    location = store.resolve(file)
    found = disk.lstat(location)
    if found is None:
        os.makedirs(os.path.dirname(location), exist_ok=True)
    elif not stat.S_ISREG(found.st_mode):
        raise MyceliumError(f"{file} is not a regular file, so nothing can be logged; move it out of the journal")
    return location


def files(store: Store, from_day: str = "") -> dict[str, os.stat_result]:
    """The log's files in no order; with `from_day`, only those in that day's folder and later ones."""
    found: dict[str, os.stat_result] = {}
    folders = [ACTIVITY] if disk.is_folder(store.resolve(ACTIVITY)) else []
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(f"{store.root}/{folder}") as listing:
                for entry in listing:
                    name = f"{folder}/{entry.name}"
                    if entry.is_dir(follow_symlinks=False):
                        if name >= from_day[: len(name)]:
                            folders.append(name)
                    elif name.endswith(".jsonl") and entry.is_file(follow_symlinks=False):
                        found[name] = entry.stat(follow_symlinks=False)
        except FileNotFoundError:  # deleted by hand while we walked
            continue
    return found


def lines(store: Store, file: str, offset: int = 0) -> Iterator[bytes]:
    """A log file's lines with their endings. Only LF ends a line."""
    with disk.opened(store.at(file)) as descriptor, open(descriptor, "rb", closefd=False) as stream:
        stream.seek(offset)
        yield from stream


def read(store: Store, file: str) -> Iterator[Entry]:
    """A log file's entries. Lines that are none are skipped; `doctor` names them."""
    for number, line in enumerate(lines(store, file), 1):
        if entry := entries.parse(line, file, number):
            yield entry


def newest_first(store: Store, since: int = 0) -> Iterator[Entry]:
    """Every entry, events included, reading one day's files at a time."""
    names = sorted(files(store, day_folder(since)), reverse=True)
    for _, day in groupby(names, key=lambda name: name[: len(day_folder(0))]):
        found = [entry for name in day for entry in read(store, name) if entry.moment >= since]
        yield from sorted(found, key=lambda entry: (entry.moment, entry.file, entry.line), reverse=True)


def secure_logged(store: Store, wanted: Iterable[Entry]) -> set[str]:
    """The `tx_id`s of those entries that are in the log, which are durable once this returns."""
    ids_by_day: dict[str, set[str]] = {}
    for entry in wanted:
        ids_by_day.setdefault(day_folder(entry.moment), set()).add(entry.text("tx_id"))
    logged = set()
    for day, ids in ids_by_day.items():
        store.resolve(day)
        for file, _ in notes.walk(store, day, hidden=True):
            offset, first = 0, None
            for line in lines(store, file):
                found = entries.parse(line) if b'"tx_id"' in line else None
                if found and found.text("tx_id") in ids:
                    logged.add(found.text("tx_id"))
                    first = offset if first is None else first
                offset += len(line)
            if first is not None:
                disk.write_again(store.at(file), max(0, first - 1))  # with the newline that ended a torn line
    return logged


def append_once(store: Store, new: list[Entry]) -> None:
    """Log the tracked entries that an interrupted run had not logged yet."""
    logged = secure_logged(store, new)
    append(store, [entry for entry in new if entry.text("tx_id") not in logged])
