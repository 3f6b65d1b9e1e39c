"""Bringing the search index up to date with the notes.

The work is saved in batches, so a killed search loses little, and parallel ones share it. Notes are read only after
the index was opened: `forget` erases text and then deletes the index, so what we read before goes into a deleted file.
"""

import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator

from mycelium.journal.store import Progress
from mycelium.search import vocabulary, words
from mycelium.search.database import SECTION_BITS, Database
from mycelium.search.sections import Section
from mycelium.search.sources import Sources, Unreadable

_BATCH_BYTES = 4 << 20
_BYTES_A_SOURCE = 500  # what opening one costs, in bytes to index
_MOST_PENDING_WORDS = 100_000


def refresh(database: Database, sources: Sources, progress: Progress) -> None:
    """On return the database is in a read transaction, and at least as new as `sources`."""
    indexed: dict[str, int] = {}
    if database.begin_reading():
        if expects_changes(database, sources):
            indexed = _stamps(database.sql)  # while the survey is under way
        if is_current(database, sources):
            return
        indexed = indexed or _stamps(database.sql)
    version = _version(database.sql)
    stale = [name for name in indexed if name not in sources.stamps]
    stale += [name for name, stamp in sources.stamps.items() if indexed.get(name) != stamp]
    del indexed
    reader, done, is_exact, is_finished = words.Reader(), 0, True, False

    def report() -> None:
        progress(done, len(stale))

    while not is_finished:
        with database.changing():
            batch = _Batch(database.sql, sources, reader, report)
            while done < len(stale) and batch.cost < _BATCH_BYTES:
                report()
                is_exact &= batch.update(stale[done])
                done += 1
            is_finished = done == len(stale)
            is_exact &= _version(database.sql) == version
            batch.finish(sources.digest if is_finished and is_exact else None)
    database.begin_reading()


def expects_changes(database: Database, sources: Sources) -> bool:
    """A guess at what a survey that is under way will find. It only decides what to do meanwhile."""
    found = database.file.status() if database.file and sources.survey.is_under_way else None
    return found is not None and found.st_ctime_ns <= sources.last_logged_change


def is_current(database: Database, sources: Sources) -> bool:
    """Call it in a read transaction."""
    return bool(database.sql.execute("SELECT digest FROM totals").fetchone() == (sources.digest,))


def _version(sql: sqlite3.Connection) -> int:
    """It changes when another search commits."""
    return int(sql.execute("PRAGMA data_version").fetchone()[0])


def _stamps(sql: sqlite3.Connection) -> dict[str, int]:
    rows = sql.execute("SELECT name, stamp FROM sources")
    return {name.decode(errors="surrogateescape"): stamp for name, stamp in rows}


class _Batch:
    """The changes of one transaction."""

    def __init__(
        self, sql: sqlite3.Connection, sources: Sources, reader: words.Reader, report: Callable[[], None]
    ) -> None:
        self._sql = sql
        self._sources = sources
        self._reader = reader
        self._report = report
        self._uses: Counter[str] = Counter()
        self._sections, self._length = sql.execute("SELECT sections, length FROM totals").fetchone()
        self.cost = 0

    def update(self, name: str) -> bool:
        """Returns whether the source was still as its stamp says, and will not change unseen."""
        sql, key = self._sql, os.fsencode(name)
        row = sql.execute("SELECT id, stamp, parts FROM sources WHERE name = ?", (key,)).fetchone()
        if row and row[1] == self._sources.stamps.get(name):  # a parallel search did it
            return True
        self.cost += _BYTES_A_SOURCE
        number, _, held = row or (sql.execute("INSERT INTO sources (name) VALUES (?)", (key,)).lastrowid or 0, None, 0)
        first, count, problem = number << SECTION_BITS, 0, None
        opened = self._sources.open(name)
        try:
            for section, title in self._titled(name, opened.sections) if opened else ():
                self._put(first + count, section, title, is_new=count >= held)
                count += 1
                if count > 1:
                    self._report()
        except Unreadable as cause:
            held, count, problem = max(held, count), 0, str(cause)
        for section_id in range(first + count, first + held):
            self._drop(section_id)
        if opened is None:
            sql.execute("DELETE FROM sources WHERE id = ?", (number,))
        else:
            values = (opened.stamp, opened.modified, count, problem, number)
            sql.execute("UPDATE sources SET stamp = ?, modified = ?, parts = ?, problem = ? WHERE id = ?", values)
        return (opened and opened.stamp) == self._sources.stamps.get(name)

    def _titled(self, name: str, sections: Iterator[Section]) -> Iterator[tuple[Section, str]]:
        title = None
        for section in sections:
            title = title or self._reader.words(self._sources.title_of(name, section.text))
            yield section, title

    def _put(self, section_id: int, section: Section, title: str, *, is_new: bool) -> None:
        if not is_new:
            query = "SELECT title, start, size, line, checksum FROM sections WHERE rowid = ?"
            if self._sql.execute(query, (section_id,)).fetchone() == (title, *section.place):
                return
            self._drop(section_id)
        found = self._reader.words(section.text)
        self._sql.execute(
            "INSERT INTO sections (rowid, title, words, start, size, line, checksum) VALUES (?,?,?,?,?,?,?)",
            (section_id, title, found, *section.place),
        )
        self._uses.update({*title.split(), *found.split()})
        self._count(1, found)

    def _drop(self, section_id: int) -> None:
        title, found = self._sql.execute("SELECT title, words FROM sections WHERE rowid = ?", (section_id,)).fetchone()
        self._sql.execute("DELETE FROM sections WHERE rowid = ?", (section_id,))
        self._sql.execute("DELETE FROM vectors WHERE section = ?", (section_id,))
        self._uses.subtract({*title.split(), *found.split()})
        self._count(-1, found)

    def _count(self, sign: int, found: str) -> None:
        self._sections += sign
        self._length += sign * len(found)
        self.cost += len(found)
        if len(self._uses) > _MOST_PENDING_WORDS:
            self._save_words()

    def _save_words(self) -> None:
        vocabulary.adjust(self._sql, self._uses)
        self._uses.clear()

    def finish(self, digest: int | None) -> None:
        """A digest says that the index holds exactly the sources that have it."""
        if self._uses:
            self._save_words()
        self._sql.execute(
            "UPDATE totals SET digest = ?, sections = ?, length = ?", (digest, self._sections, self._length)
        )
