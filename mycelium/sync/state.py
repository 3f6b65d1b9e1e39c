"""What this machine and the remote last agreed on. Without it a sync still loses nothing, but compares everything."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson

from mycelium.journal import disk
from mycelium.journal.lock import locked
from mycelium.journal.store import SYNC, Store

PATH = f"{SYNC}/state.json"
_PATIENCE_SECONDS = 300.0


class State:
    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        saved = saved or {}
        self.branch = str(saved.get("branch", ""))
        self.commit = str(saved.get("commit", ""))  # the remote's last commit that was merged here
        self.private = bool(saved.get("private"))  # whether `sync-private` was on
        # By path: the blob that both sides started from, and the stamp of a file that has nothing to add to it.
        self.base: dict[str, str] = dict(saved.get("base", {}))
        self.stamps: dict[str, int] = dict(saved.get("stamps", {}))
        # Notes whose change on the remote could not be applied. They are not sent until it is.
        self.held: list[str] = list(saved.get("held", []))
        # The changes of each commit that was pushed with no answer. The remote may have taken it.
        self.in_doubt: dict[str, dict[str, str]] = dict(saved.get("in_doubt", {}))
        self.refused = int(saved.get("refused", 0))  # a checksum of the remote's files that were last passed over

    def encode(self) -> bytes:
        return orjson.dumps(vars(self))

    def advance(self, commit: str, changes: dict[str, str]) -> None:
        """Take note that the remote has a commit of ours."""
        self.commit, self.in_doubt = commit, {}
        for path, blob in changes.items():
            self.rebase(path, blob)

    def rebase(self, path: str, blob: str) -> None:
        self.stamps.pop(path, None)
        if blob:
            self.base[path] = blob
        else:
            self.base.pop(path, None)


def load(store: Store) -> State:
    try:
        return State(orjson.loads(disk.read(store.resolve(PATH))))
    except (FileNotFoundError, ValueError, TypeError, AttributeError):
        return State()


def save(store: Store, state: State) -> None:
    disk.replace(store.resolve(PATH), state.encode())


@contextmanager
def one_at_a_time(store: Store) -> Iterator[None]:
    """The sync's own lock, which no writer waits for. Take it before the journal's, never after."""
    store.create_local()
    os.makedirs(store.resolve(SYNC), 0o700, exist_ok=True)
    with locked(Store(store.at(SYNC), store.identity, store.notify, _PATIENCE_SECONDS)):
        yield
