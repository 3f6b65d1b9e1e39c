"""What can be known about a journal's syncing without starting git."""

from mycelium.journal import clock, disk, userconfig
from mycelium.journal.store import SYNC, Store

REMOTE_KEY = "remote"
TIP_ONLY = f"{SYNC}/tip-only"  # is there once the remote's history may hold a forgotten note
_FAILURE = f"{SYNC}/last-failure"


class TimedOut(BaseException):
    """Raised by a caller's timer. Like an interrupt, it passes the handlers that are meant for one failed note."""


def remote(store: Store) -> str | None:
    return userconfig.get(store.root, REMOTE_KEY) or None


def last_failure(store: Store) -> str:
    """One line on why the last sync failed, or nothing if it did not."""
    try:
        return disk.read(store.at(_FAILURE), 4096).decode(errors="replace").strip()
    except OSError:
        return ""


def record_failure(store: Store, cause: str) -> None:
    line = f"the sync at {clock.to_the_second(clock.now())} failed: {cause}\n"
    disk.replace(store.resolve(_FAILURE), line.encode(errors="replace"))


def record_success(store: Store) -> None:
    disk.remove(store.resolve(_FAILURE))
