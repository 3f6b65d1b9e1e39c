"""Bringing the log index up to date with the log's files."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from mycelium.journal import activity, cache, clock, disk, entries
from mycelium.journal.store import Store

_UNFINISHED = -1  # in place of the checksum of a file whose last line has no end yet
_COLUMNS = "moment, file, line, topic, path, source, raw, checksum"
_ENTRY_TABLES = (
    f"CREATE TABLE {{schema}}.{{table}} ({_COLUMNS})",
    "CREATE INDEX {schema}.{table}_by_time ON {table} (moment, file, line)",
    "CREATE INDEX {schema}.{table}_by_topic ON {table} (topic, moment)",
    # Every prompt and search reads all of these, and in the table each lies on a page of its own.
    "CREATE INDEX {schema}.{table}_evolution ON {table} (topic, moment, file, line, raw, checksum) "
    f"WHERE topic = {entries.EVOLVE}",
    "CREATE INDEX {schema}.{table}_by_path ON {table} (path, moment) WHERE path IS NOT NULL",
    "CREATE INDEX {schema}.{table}_by_source ON {table} (source, moment) WHERE source IS NOT NULL",
)


class _Indexed(NamedTuple):
    """How much of a log file the index covers."""

    stamp: int = cache.UNSURE
    inode: int = 0
    size: int = 0
    lines: int = 0
    checksum: int = 0


class Refresh:
    """The difference between the index and the log's files, and the two ways to make it up."""

    def __init__(self, store: Store, database: sqlite3.Connection, file: cache.File | None, recent_only: bool) -> None:
        self._store = store
        self._database = database
        self._file = file
        self._from_day = ""
        if recent_only and self._has_tables():
            (latest,) = database.execute("SELECT max(name) FROM files").fetchone()
            self._from_day = min(os.fsdecode(latest or b"").rpartition("/")[0], activity.day_folder(clock.now()))
        self._listed_at = clock.now()
        self._on_disk = activity.files(store, self._from_day)
        self.compare()

    def _has_tables(self) -> bool:
        return cache.is_laid_out(self._database, self._file)

    def compare(self) -> None:
        query, start = "SELECT name, stamp FROM files WHERE name >= ?", os.fsencode(self._from_day)
        rows = self._database.execute(query, (start,)).fetchall() if self._has_tables() else []
        # Decoded in one go, as this runs over every log file in every query.
        names = os.fsdecode(b"\0".join([row[0] for row in rows])).split("\0") if rows else []
        known, stamp = dict(zip(names, [row[1] for row in rows], strict=True)), cache.stamp
        self._gone = known.keys() - self._on_disk.keys()
        stale = [name for name, found in self._on_disk.items() if known.get(name) != stamp(found)]
        if self._from_day:
            stale = [name for name in stale if known.get(name) != -stamp(self._on_disk[name])]
        self._stale = {name: self._indexed(name) if name in known else _Indexed() for name in stale}

    def _indexed(self, name: str) -> _Indexed:
        row = self._database.execute("SELECT * FROM files WHERE name = ?", (os.fsencode(name),)).fetchone()
        return _Indexed(*row[1:])

    def cost(self) -> int:
        """In bytes to parse. Opening a file costs about as much as 1 KB, and a checksum a twentieth."""
        return 1024 * (len(self._gone) + len(self._stale)) + sum(
            abs(self._on_disk[name].st_size - indexed.size) + (0 if self._from_day else indexed.size // 20)
            for name, indexed in self._stale.items()
        )

    def try_saving(self, file: cache.File) -> None:
        database = self._database
        try:
            database.executescript("PRAGMA busy_timeout = 0; BEGIN IMMEDIATE; PRAGMA busy_timeout = 100")
            if not self._has_tables():
                database.execute("CREATE TABLE files (name PRIMARY KEY, stamp, inode, size, lines, checksum)")
                self._create_entry_table("main", "saved")
                database.execute("PRAGMA user_version = 1")
            self.compare()
            self._save()
            file.commit(database)
        except sqlite3.OperationalError:  # busy, read-only or out of space
            database.rollback()
        database.execute("PRAGMA busy_timeout = 500")

    def _save(self) -> None:
        resumed = self._resume_points()
        outdated = [os.fsencode(name) for name in self._outdated(resumed)]
        for start in range(0, len(outdated), 500):
            names = outdated[start : start + 500]
            for table, column in (("saved", "file"), ("files", "name")):
                self._database.execute(f"DELETE FROM {table} WHERE {column} IN ({','.join('?' * len(names))})", names)
        for name, start_at in resumed.items():
            covered = self._index("saved", name, start_at)
            self._database.execute("REPLACE INTO files VALUES (?,?,?,?,?,?)", (os.fsencode(name), *covered))

    def fill_in(self) -> set[bytes]:
        """Put what the index lacks into the table `fresh`. Returns the files whose saved rows no longer count."""
        if not self._has_tables():
            self._create_entry_table("temp", "saved")
        self._database.execute(f"CREATE TEMP TABLE fresh ({_COLUMNS})")
        resumed = self._resume_points()
        for name, start_at in resumed.items():
            self._index("fresh", name, start_at)
        if self._database.total_changes > 200:
            self._create_entry_table("temp", "fresh", indexes_only=True)
        return {os.fsencode(name) for name in self._outdated(resumed)}

    def _create_entry_table(self, schema: str, table: str, *, indexes_only: bool = False) -> None:
        for statement in _ENTRY_TABLES[indexes_only:]:
            self._database.execute(statement.format(schema=schema, table=table))

    def _resume_points(self) -> dict[str, _Indexed]:
        return {name: old if self._only_grew(name, old) else _Indexed() for name, old in self._stale.items()}

    def _outdated(self, resumed: dict[str, _Indexed]) -> set[str]:
        return self._gone | {name for name, start_at in resumed.items() if start_at.size < self._stale[name].size}

    def _only_grew(self, name: str, old: _Indexed) -> bool:
        found = self._on_disk[name]
        if old.size == 0 or old.checksum == _UNFINISHED:
            return False
        if self._from_day and found.st_ino == old.inode and found.st_size > old.size:
            return True
        checksum = offset = 0
        with suppress(FileNotFoundError), disk.opened(self._store.at(name)) as descriptor:
            while chunk := os.read(descriptor, min(1 << 20, old.size - offset)):
                checksum, offset = zlib.crc32(chunk, checksum), offset + len(chunk)
        return (offset, checksum) == (old.size, old.checksum)

    def _index(self, table: str, name: str, start_at: _Indexed) -> _Indexed:
        _, _, size, number, checksum = start_at
        line = b"\n"

        def rows() -> Iterator[tuple[object, ...]]:
            nonlocal size, number, checksum, line
            for line in activity.lines(self._store, name, size):
                size, number, checksum = size + len(line), number + 1, zlib.crc32(line, checksum)
                if row := _row(name, number, line):
                    yield row

        with suppress(FileNotFoundError):
            self._database.executemany(f"INSERT INTO {table} VALUES (?,?,?,?,?,?,?,?)", rows())
        found = self._on_disk[name]
        # A start that was taken on trust is left for the next full comparison to check: only that one refuses
        # a negated stamp.
        stamp = cache.settled_stamp(found, self._listed_at) * (-1 if self._from_day and start_at.size else 1)
        return _Indexed(stamp, found.st_ino % 2**63, size, number, checksum if line.endswith(b"\n") else _UNFINISHED)


def _row(name: str, number: int, line: bytes) -> tuple[object, ...] | None:
    loaded = entries.load(line)
    if loaded is None or (isinstance(op := loaded[0].get("op"), str) and op in entries.EVENT_OPS):
        return None
    entry = entries.from_fields(*loaded)
    if entry is None:
        return None
    file = os.fsencode(name)
    path, source = entry.path.encode(), entry.source.encode() if op == "mv" else None
    checksum = row_checksum(entry.moment, file, number, entry.raw)
    return entry.moment, file, number, entry.topic, path or None, source or None, entry.raw, checksum


def row_checksum(moment: int, file: bytes, line: int, raw: bytes) -> int:
    return zlib.crc32(raw, zlib.crc32(file, (moment + line) & 0xFFFFFFFF))
