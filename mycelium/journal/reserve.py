"""A little disk space held back, so that a full disk still has room to record the freeing of more."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from mycelium.journal import disk
from mycelium.journal.errors import DISK_FULL, StorageError
from mycelium.journal.recovery import Unlogged
from mycelium.journal.store import INDEX, RESERVE, Store

T = TypeVar("T")

_MOST_BYTES = 128 << 10
_LEAST_BYTES = 16 << 10


def replenish(store: Store) -> None:
    """Call it under the lock. A failure costs nothing that was asked for, so it is not reported.

    It takes up to half of what is free, since whatever filled the disk is likely to take the rest.
    """
    with suppress(OSError):
        found = disk.lstat(store.at(RESERVE))
        if (held := found.st_size if found else 0) < _MOST_BYTES:
            volume = os.statvfs(store.root)
            size = min(_MOST_BYTES, volume.f_bavail * volume.f_frsize // 2)
            if size >= held + _LEAST_BYTES or size == _MOST_BYTES:
                staged = store.staging_path()
                disk.create([disk.NewFile(staged, os.urandom(size))])  # zeros take no room if the disk compresses
                disk.rename(staged, store.at(RESERVE))


def drawn_on(store: Store, freeing: Callable[[bool], T]) -> T:
    """Run something that frees space. If the disk is full, give up the reserve and the caches and run it again.

    `freeing` is told whether this is the second try, before which recovery may have finished the first.
    """
    try:
        return freeing(False)
    except StorageError as error:
        if error.errno not in DISK_FULL:
            raise
        first = error
    try:
        for path in (RESERVE, INDEX):
            disk.remove(store.resolve(path))
        return freeing(True)
    except (StorageError, OSError) as error:
        if isinstance(first, Unlogged):  # the caller must hear that the change stands
            raise first from error
        raise
