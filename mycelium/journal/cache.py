"""What the SQLite caches in `_local/.index` share. They are disposable: no answer may depend on them."""

import os
import sqlite3
from contextlib import suppress

from mycelium.journal import clock, disk
from mycelium.journal.errors import MyceliumError
from mycelium.journal.store import INDEX, Store

UNSURE = 0  # a stamp that equals no file's

# A seal is an even second of 1981 to 1998, which any file system can store: some random bits, then some that check.
_FIRST_SEAL, _SEAL_STEP = 347_155_200 * clock.SECOND, 2 * clock.SECOND
_CHECKS, _SEALS = 65_521, 4096


def location(store: Store, name: str, *, create: bool) -> str | None:
    """Where a cache is, making a private, empty one if asked. None if there is none and can be none."""
    try:
        path = store.resolve(f"{INDEX}/{name}")
        if create and not os.path.isfile(path) and os.path.isdir(store.root):
            store.create_local()
            os.makedirs(store.at(INDEX), 0o700, exist_ok=True)
            # Closing a descriptor of our own would drop the locks that SQLite holds for other threads.
            sqlite3.connect(path).close()
            os.chmod(path, 0o600)
    except (OSError, sqlite3.Error, MyceliumError):
        return None
    return path if os.path.isfile(path) else None


class File:
    """The file of a cache, and whether it can be trusted. Make this just before connecting to it.

    SQLite notices most damage, but not a wrong byte in a sound page, nor a copy taken in mid-commit. So each commit
    ends by setting the file's time to a seal, which fits only its inode and size. Any other write breaks that.

    A cache may be deleted and made anew while it is open. SQLite then finds the new file's rollback journal by name,
    and plays it into the old file, so that one is not trusted either.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self._opened = disk.lstat(path)

    def status(self) -> os.stat_result | None:
        """None if the path no longer leads to this file."""
        found = disk.lstat(self.path)
        return found if found and self._opened and os.path.samestat(found, self._opened) else None

    def verify(self) -> None:
        """Call it in each transaction, once that holds a lock."""
        found = self.status()
        if found is None or (found.st_size and found.st_mtime_ns not in _seals(found)):
            raise sqlite3.DatabaseError("the index was changed by something else")

    def commit(self, sql: sqlite3.Connection) -> None:
        # This holds the lock past the commit, so that nobody finds the file unsealed.
        sql.execute("PRAGMA journal_size_limit = 0")
        sql.execute("PRAGMA locking_mode = EXCLUSIVE")
        try:
            sql.execute("COMMIT")
            if found := self.status():
                # A new one each time, or rsync would take a changed file of the same size for the one it has.
                seal = _seals(found)[int.from_bytes(os.urandom(2)) % _SEALS]
                with suppress(OSError):  # it was deleted meanwhile, or is another user's
                    os.utime(self.path, ns=(clock.now(), seal))
        finally:
            sql.rollback()
            sql.executescript("PRAGMA locking_mode = NORMAL; PRAGMA user_version")

    def discard(self) -> None:
        """Delete it if we may, unless another process has replaced it already."""
        for suffix in ("-journal", "-wal", "-shm", "") if self.status() else ():
            with suppress(OSError):
                disk.remove(self.path + suffix)


def is_laid_out(sql: sqlite3.Connection, file: File | None) -> bool:
    """Whether a cache has its tables. Each transaction asks this first, and so learns if the file can be trusted."""
    (version,) = sql.execute("PRAGMA user_version").fetchone()
    if file:
        file.verify()
    return bool(version)


def code_of(error: Exception) -> int:
    """SQLite's primary result code, or 0 for any other error."""
    code: int = getattr(error, "sqlite_errorcode", 0)
    return code & 0xFF


def _seals(found: os.stat_result) -> range:
    first, step = _FIRST_SEAL + hash((found.st_ino, found.st_size)) % _CHECKS * _SEAL_STEP, _CHECKS * _SEAL_STEP
    return range(first, first + _SEALS * step, step)


def stamp(found: os.stat_result) -> int:
    """A number that changes when the file does. Programs can set mtime back, but not ctime."""
    return hash((found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)) or 1


def settled_stamp(found: os.stat_result, read_at: int) -> int:
    """The stamp to store for a file that was read at or after `read_at`.

    File times tick coarsely, so a file changed just before it was read could change again and keep its stamp.
    """
    tick = clock.SECOND // 50 if found.st_ctime_ns % clock.SECOND else 2 * clock.SECOND
    return stamp(found) if found.st_ctime_ns + tick < read_at else UNSURE
