"""What the SQLite caches in `_local/.index` share. They are disposable: no answer may depend on them."""

import os
from contextlib import suppress

from mycelium.journal import clock, disk
from mycelium.journal.errors import MyceliumError
from mycelium.journal.store import INDEX, Store

UNSURE = 0  # a stamp that equals no file's


def location(store: Store, name: str, *, create: bool) -> str | None:
    """Where a cache is, making a private, empty one if asked. None if there is none and can be none."""
    try:
        path = store.resolve(f"{INDEX}/{name}")
        if create and not os.path.isfile(path) and os.path.isdir(store.root):
            store.create_local()
            os.makedirs(store.at(INDEX), 0o700, exist_ok=True)
            with disk.opened(path, os.O_WRONLY | os.O_CREAT, 0o600):
                pass
    except (OSError, MyceliumError):
        return None
    return path if os.path.isfile(path) else None


def discard(path: str) -> None:
    """Delete a damaged cache, if we may."""
    for suffix in ("-journal", "-wal", "-shm", ""):
        with suppress(OSError):
            disk.remove(path + suffix)


def stamp(found: os.stat_result) -> int:
    """A number that changes when the file does. Programs can set mtime back, but not ctime."""
    return hash((found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)) or 1


def settled_stamp(found: os.stat_result, read_at: int) -> int:
    """The stamp to store for a file that was read at or after `read_at`.

    File times tick coarsely, so a file changed just before it was read could change again and keep its stamp.
    """
    tick = clock.SECOND // 50 if found.st_ctime_ns % clock.SECOND else 2 * clock.SECOND
    return stamp(found) if found.st_ctime_ns + tick < read_at else UNSURE
