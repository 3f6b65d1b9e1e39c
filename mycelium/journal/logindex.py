"""A SQLite index of the log, without its turn and tool events, so that no command has to rescan it.

Each use compares the index with the log's files. A large difference is saved to the index. A small one, or one
that cannot be saved, goes into a temporary table for this use alone, so a reader needs no write access and
waits for no other.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import TypeVar

import orjson

from mycelium.journal import activity, cache, entries
from mycelium.journal.entries import Entry
from mycelium.journal.logrefresh import Refresh, row_checksum
from mycelium.journal.store import Store

T = TypeVar("T")

_NAME = "log-1.sqlite"
_WORTH_SAVING_BYTES = 24 << 10


class LogView:
    """The log as it is now. Everything is given newest first."""

    def __init__(self, database: sqlite3.Connection, outdated: set[bytes]) -> None:
        self._database = database
        self._outdated = outdated

    def entries(self, topics: Sequence[int], since: int = 0, containing: bytes = b"") -> Iterator[Entry]:
        # The plus keeps SQLite on the index by time, which needs no sort.
        among = f"topic = {topics[0]}" if len(topics) == 1 else f"+topic IN ({','.join(map(str, topics))})"
        wanted = f"{among} AND moment >= ?1"
        if containing:
            return self._select(f"{wanted} AND instr(raw, ?2)", since, containing)
        return self._select(wanted, since)

    def naming(self, path: str) -> Iterator[Entry]:
        """Entries whose `path` or `from` is this one."""
        return self._select("(path = ?1 OR source = ?1)", os.fsencode(path))

    def last_change(self, path: str) -> Entry | None:
        return next((entry for entry in self.naming(path) if entry.topic == entries.CHANGE), None)

    def last_changes(self) -> dict[str, Entry]:
        """The last change at each path that ever had one."""
        last: dict[str, Entry] = {}
        for entry in self.entries([entries.CHANGE]):
            for path in filter(None, (entry.path, entry.source)):
                last.setdefault(path, entry)
        return last

    def _select(self, condition: str, *values: object) -> Iterator[Entry]:
        select = "SELECT moment, file, line, raw, checksum, {saved} FROM {table} WHERE " + condition
        query = (
            f"{select.format(saved=1, table='saved')} UNION ALL {select.format(saved=0, table='fresh')} "
            "ORDER BY moment DESC, file DESC, line DESC"
        )
        for moment, file, line, raw, checksum, saved in self._database.execute(query, values):
            if saved and file in self._outdated:
                continue
            if not isinstance(raw, bytes) or row_checksum(moment, file, line, raw) != checksum:
                raise sqlite3.DatabaseError("a row of the log index is damaged")
            yield Entry(moment, orjson.loads(raw), raw, os.fsdecode(file), line)


def consult(store: Store, question: Callable[[LogView], T], *, recent_only: bool = False) -> T:
    """Answer a question from the log. It is asked again if the index turns out to be damaged.

    `recent_only` trusts that files were only appended to, and only those of recent days. That is all that another
    writer does, and it spares a look at every file.
    """
    for _ in range(2):
        path = cache.location(store, _NAME, create=False) or _create_if_needed(store)
        if path is None:
            break
        file = cache.File(path)
        try:
            return _ask(store, file, question, recent_only)
        except (sqlite3.Error, ValueError, TypeError) as error:  # the last two: garbage in a sound page
            if cache.code_of(error) == sqlite3.SQLITE_BUSY:
                break
            file.discard()
    return _ask(store, None, question, recent_only=False)


def _create_if_needed(store: Store) -> str | None:
    size = sum(found.st_size for found in activity.files(store).values())
    return cache.location(store, _NAME, create=True) if size > _WORTH_SAVING_BYTES else None


def _ask(store: Store, file: cache.File | None, question: Callable[[LogView], T], recent_only: bool) -> T:
    with closing(sqlite3.connect(file.path if file else ":memory:", timeout=0.5, isolation_level=None)) as database:
        # Without spilling, readers are shut out only while a save commits.
        database.executescript("PRAGMA temp_store = MEMORY; PRAGMA cache_spill = OFF; BEGIN")
        refresh = Refresh(store, database, file, recent_only)
        if file and refresh.cost() > _WORTH_SAVING_BYTES:
            database.execute("COMMIT")
            refresh.try_saving(file)
            database.execute("BEGIN")
            refresh.compare()
        return question(LogView(database, refresh.fill_in()))
