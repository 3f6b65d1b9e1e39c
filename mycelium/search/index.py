"""Asking the search index a question, whatever state it is in."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TypeVar

from mycelium.journal import cache, disk
from mycelium.journal.errors import MyceliumError
from mycelium.journal.store import Progress, Store
from mycelium.search import database, indexing
from mycelium.search.database import Database
from mycelium.search.sources import Changed, Sources

T = TypeVar("T")

_SHARED_ATTEMPTS = 3
_ATTEMPTS = 20
_LARGE_BYTES = 8 << 20
# The last three come of garbage in a sound page.
_FAILURES = (sqlite3.Error, UnicodeDecodeError, TypeError, AttributeError)


def is_large(store: Store) -> bool:
    """Whether the last search met so many notes that a look at each takes longer than a fork."""
    path = cache.location(store, database.NAME, create=False)
    found = disk.lstat(path) if path else None
    return found is not None and found.st_size >= _LARGE_BYTES


def consult(
    store: Store, look: Callable[[], Sources], question: Callable[[Database, Sources], T], progress: Progress
) -> T:
    """`look` and `question` are called again if the index was damaged, or if a note changed under them."""
    failures = 0
    for _ in range(_ATTEMPTS):
        path = cache.location(store, database.NAME, create=True) if failures < _SHARED_ATTEMPTS else None
        file = cache.File(path) if path else None
        # Failing that a temporary file, and if its disk is full too, memory.
        name = path or (database.temporary() if failures <= _SHARED_ATTEMPTS else database.IN_MEMORY)
        try:
            with closing(Database(name, file)) as opened:
                sources = look()
                try:
                    return _ask(opened, sources, question, progress)
                except sqlite3.Error as error:
                    if database.is_damage(error) or not opened.file:
                        raise
                opened.go_private()
                return _ask(opened, sources, question, progress)
        except Changed:
            continue
        except _FAILURES as error:
            if name == database.IN_MEMORY:
                raise MyceliumError(f"search failed: {error}; `mycelium grep` needs no index") from error
            failures = failures + 1 if path else _SHARED_ATTEMPTS + 1
            if file and database.is_damage(error):
                file.discard()
    raise MyceliumError("the notes kept changing during the search; try again")


def _ask(opened: Database, sources: Sources, question: Callable[[Database, Sources], T], progress: Progress) -> T:
    if sources.survey.is_under_way and not indexing.expects_changes(opened, sources) and opened.begin_reading():
        # Ask meanwhile. The answer stands if it turns out that the index was current.
        with suppress(Changed, OSError):
            early = question(opened, sources)
            if indexing.is_current(opened, sources):
                return early
    indexing.refresh(opened, sources, progress)
    return question(opened, sources)
