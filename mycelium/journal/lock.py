"""One exclusive flock per journal, shared with the Go tool. The kernel frees it when its holder dies."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import portalocker

from mycelium.journal import disk
from mycelium.journal.errors import MyceliumError, StorageError
from mycelium.journal.store import LOCK, Store

_QUIET_WAIT_SECONDS = 2.0


@contextmanager
def locked(store: Store) -> Iterator[None]:
    store.create_root()
    while True:
        with disk.opened(store.resolve(LOCK), os.O_RDWR | os.O_CREAT) as descriptor:
            try:
                portalocker.lock(descriptor, portalocker.LOCK_EX | portalocker.LOCK_NB)
            except portalocker.AlreadyLocked:
                _wait(store, descriptor)
            except portalocker.LockException as error:
                raise _unlockable(store, error) from error
            # A lock on a file that was deleted meanwhile excludes nobody.
            current = disk.lstat(store.at(LOCK))
            if current and os.path.samestat(current, os.fstat(descriptor)):
                try:
                    yield
                finally:
                    # Closing is not enough if another thread of the host has forked meanwhile.
                    with suppress(OSError, portalocker.LockException):  # the work is done, and closing comes next
                        portalocker.unlock(descriptor)
                return


def _wait(store: Store, descriptor: int) -> None:
    """Block in the kernel, which wakes us at once, but in a thread, since flock has no timeout.

    The thread locks a duplicate. If we give up and close ours, its own close frees the lock that it wins later.
    """
    failures: list[Exception] = []

    def block(duplicate: int) -> None:
        try:
            portalocker.lock(duplicate, portalocker.LOCK_EX)
        except portalocker.LockException as error:
            failures.append(error)
        finally:
            os.close(duplicate)

    waiter = threading.Thread(target=block, args=(os.dup(descriptor),), daemon=True)
    waiter.start()
    quiet = min(_QUIET_WAIT_SECONDS, store.lock_timeout / 2)
    waiter.join(quiet)
    if waiter.is_alive():
        store.notify(f"waiting for another process to release the lock {store.at(LOCK)}")
        waiter.join(store.lock_timeout - quiet)
    if waiter.is_alive():
        raise MyceliumError(
            f"gave up waiting for the lock after {store.lock_timeout:g} s and changed nothing; "
            f"find its holder with `lsof {store.at(LOCK)}`"
        )
    if failures:
        raise _unlockable(store, failures[0])


def _unlockable(store: Store, cause: Exception) -> StorageError:
    return StorageError(f"cannot lock {store.at(LOCK)}: {cause}; keep the journal on a file system with flock")
