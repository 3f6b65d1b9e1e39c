"""Where things are in a journal, and the handle that the rest of the package works on."""

import os
import stat
from collections.abc import Callable, Iterable

from mycelium.journal import disk, paths
from mycelium.journal.errors import MyceliumError, NotFound
from mycelium.journal.identity import Identity

ACTIVITY = "_activity"
LOCK = "_lock"
PENDING = "_tx/pending"
STAGING = "_tx/staging"
SET_ASIDE = "_tx/set-aside"
REWRITE_PLAN = "_tx/rewrite.json"
ARRIVAL = "_tx/arrival"
LOCAL = "_local"
VERSIONS = "_local/.versions"
INDEX = "_local/.index"
SYNC = "_local/.sync"
RESERVE = "_local/.reserve"
_LAID_OUT = "_local/.laid-out"
_IGNORE_ALL = "_local/.gitignore"

LOCK_TIMEOUT_SECONDS = 60.0

Notify = Callable[[str], None]
Progress = Callable[[int, int], None]  # done, total


def silent(*_: object) -> None:
    """Stands in for a `Notify` or `Progress` that nobody listens to."""


class Store:
    """One journal as one agent sees it. `notify` receives hints: things worth saying that are not errors."""

    def __init__(
        self, mount: str, identity: Identity, notify: Notify = silent, lock_timeout: float = LOCK_TIMEOUT_SECONDS
    ) -> None:
        self.root = os.path.realpath(mount)
        self.identity = identity
        self.notify = notify
        self.lock_timeout = lock_timeout
        self.may_fork = False  # only in a process that is ours alone

    def at(self, path: str) -> str:
        """The absolute form of a path that is known to hold no symlink."""
        return f"{self.root}/{path}" if path else self.root

    def resolve(self, path: str) -> str:
        """The absolute form of any canonical path. A symlink could lead out of the journal, so none is followed."""
        for step in paths.lineage(path):
            found = disk.lstat(self.at(step))
            if found is None:
                break
            if stat.S_ISLNK(found.st_mode):
                raise MyceliumError(f"{step} is a symlink, and the journal follows none; replace it with a real copy")
        return self.at(path)

    def folders_above(self, path: str) -> list[str]:
        """The folders whose entries lead to a path, innermost first."""
        return [self.at(folder) for folder in reversed([paths.ROOT, *paths.lineage(path)[:-1]])]

    def require_root(self) -> None:
        if not os.path.isdir(self.root):
            raise NotFound(f"there is no journal at {self.root} yet; check MYCELIUM_MOUNT, or write a first note")

    def create_root(self) -> None:
        if not os.path.isdir(self.root):
            try:
                os.makedirs(self.root, 0o700, exist_ok=True)  # another process may be making it too
            except FileExistsError:
                raise MyceliumError(f"{self.root} is not a folder; point MYCELIUM_MOUNT at one") from None

    def create_local(self) -> None:
        """Make `_local`, which is private even where the journal is not, and which git passes over."""
        os.makedirs(self.resolve(LOCAL), 0o700, exist_ok=True)
        disk.write_in_place(self.at(_IGNORE_ALL), b"*\n")

    def lay_out(self) -> None:
        """Make the folders that a change needs, durably. Call it under the lock.

        A marker comes last, since a crashed run may have made the folders without syncing them.
        """
        folders = [self.resolve(folder) for folder in (PENDING, VERSIONS, STAGING)]
        if all(map(disk.is_folder, folders)) and disk.lstat(self.at(_LAID_OUT)):
            return
        pending, versions, staging = folders
        disk.remove(self.at(_LAID_OUT))
        self.create_local()
        os.makedirs(pending, exist_ok=True)
        for private in (versions, staging):
            os.makedirs(private, 0o700, exist_ok=True)
        ancestors = [f"/{folder}" for folder in reversed(["", *paths.lineage(self.root[1:])[:-1]])]
        ours = [folder for folder in ancestors if os.access(folder, os.R_OK | os.W_OK)]
        disk.sync_folders([*self.folders_above(PENDING), *self.folders_above(VERSIONS), *ours])
        with disk.opened(self.at(_LAID_OUT), os.O_WRONLY | os.O_CREAT, 0o600):
            pass

    def make_way(self, arriving: Iterable[str]) -> None:
        """Durably make the folders for these paths. A rename can outlast the new folder that it went into."""
        folders = {path.rpartition("/")[0] for path in arriving} - {paths.ROOT}
        for folder in folders:
            if not disk.is_folder(self.at(folder)):
                os.makedirs(self.at(folder), exist_ok=True)
        # Those that were there too: a person or a crashed run may have made them.
        disk.sync_folders(above for folder in sorted(folders) for above in self.folders_above(folder))

    def staging_path(self) -> str:
        """A new name for a file on its way in. Recovery sweeps away any that is left behind."""
        return self.at(f"{STAGING}/{os.urandom(8).hex()}")
