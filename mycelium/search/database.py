"""The search index as a database: opening it, sharing it, and doing without it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from mycelium.journal import cache

NAME = "search-1.sqlite"
IN_MEMORY = ":memory:"
TOKENIZER = "porter ascii tokenchars '+#'"
SECTION_BITS = 14  # a section's id is its source's id, and then its number in that source
_PATIENCE_SECONDS = 3.0
_SCHEMA = (
    "CREATE TABLE sources (id INTEGER PRIMARY KEY, name BLOB UNIQUE, stamp, modified, parts, problem)",
    "CREATE INDEX unreadable ON sources (name) WHERE problem IS NOT NULL",
    "CREATE VIRTUAL TABLE sections USING fts5"
    f'(title, words, start UNINDEXED, size UNINDEXED, line UNINDEXED, checksum UNINDEXED, tokenize = "{TOKENIZER}")',
    "CREATE TABLE vocabulary (word TEXT PRIMARY KEY, stem BLOB, letters, uses) WITHOUT ROWID",
    "CREATE INDEX by_stem ON vocabulary (stem)",
    "CREATE TABLE vectors (section INTEGER, model TEXT, vectors BLOB, PRIMARY KEY (section, model))",
    "CREATE TABLE totals (digest, sections, length)",
    "INSERT INTO totals VALUES (NULL, 0, 0)",
    "PRAGMA user_version = 1",
)


class Database:
    """A connection to the journal's index or, where that cannot be written, to a private one that ends with it."""

    def __init__(self, name: str, file: cache.File | None) -> None:
        self.file = file
        self.sql = _connect(name)

    def close(self) -> None:
        self.sql.close()

    def begin_reading(self) -> bool:
        """Take one view of the index, and keep it until the next change. False if it has no tables yet."""
        self.sql.rollback()
        self._wait_for("BEGIN; PRAGMA user_version")
        return cache.is_laid_out(self.sql, self.file)

    @contextmanager
    def changing(self) -> Iterator[None]:
        sql = self.sql
        sql.rollback()
        self._wait_for("BEGIN IMMEDIATE")
        if not cache.is_laid_out(self.sql, self.file):
            for statement in _SCHEMA:
                sql.execute(statement)
        yield
        if self.file:
            self.file.commit(sql)
        else:
            sql.commit()

    def go_private(self) -> None:
        """Carry on with a copy. It starts empty if the index cannot even be read."""
        shared, copy = self.sql, _connect(temporary())
        with closing(shared), suppress(sqlite3.Error):
            shared.execute("PRAGMA busy_timeout = 100")
            shared.rollback()
            shared.execute("BEGIN")
            if cache.is_laid_out(self.sql, self.file):
                shared.backup(copy)
        self.sql, self.file = copy, None

    def _wait_for(self, script: str) -> None:
        """Wait for another search for as long as it is getting somewhere."""
        while True:
            before = self.file.status() if self.file else None
            try:
                self.sql.executescript(script)
                return
            except sqlite3.OperationalError as error:
                self.sql.rollback()
                after = self.file.status() if self.file else None
                if cache.code_of(error) != sqlite3.SQLITE_BUSY or not (before and after):
                    raise
                if cache.stamp(before) == cache.stamp(after):
                    raise


def _connect(path: str) -> sqlite3.Connection:
    sql = sqlite3.connect(path, timeout=_PATIENCE_SECONDS, isolation_level=None)
    with suppress(sqlite3.Error):  # whatever is wrong shows again at first use
        # A batch stays in memory until its commit, so a kill seldom leaves the file touched.
        sql.executescript("PRAGMA cache_spill = 8000; PRAGMA temp_store = MEMORY")
    return sql


def temporary() -> str:
    """SQLite's name for a database in an unnamed temporary file, or in memory if it can make no such file."""
    try:
        with closing(sqlite3.connect("")) as trial:  # it makes the file only once its cache is full
            trial.executescript("PRAGMA cache_size = 1; CREATE TABLE filler AS SELECT zeroblob(200000)")
    except sqlite3.Error:
        return IN_MEMORY
    return ""


def is_damage(error: Exception) -> bool:
    """As opposed to an index that is sound, but that we cannot use or write just now."""
    return cache.code_of(error) not in (
        sqlite3.SQLITE_BUSY,
        sqlite3.SQLITE_READONLY,
        sqlite3.SQLITE_CANTOPEN,
        sqlite3.SQLITE_FULL,
        sqlite3.SQLITE_IOERR,
        sqlite3.SQLITE_PERM,
    )
