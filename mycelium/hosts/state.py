"""What the options keep between the processes of one session: counts and hashes, never anyone's words.

It lives in the user's state folder, so that it works beside a journal that cannot be written.
"""

import hashlib
import os
from contextlib import suppress

from mycelium.journal import clock, disk, userconfig
from mycelium.journal.store import Store

_KEPT_DAYS = 180


def folder(store: Store) -> str:
    journal = os.path.basename(userconfig.folder_for(store.root))
    return f"{userconfig.user_folder('XDG_STATE_HOME', '~/.local/state')}/{journal}"


def make_folder(store: Store) -> None:
    os.makedirs(folder(store), 0o700, exist_ok=True)


def read(store: Store, option: str) -> list[str]:
    """The words that an option last saved for this session."""
    try:
        return disk.read(_path(store, option)).decode(errors="replace").split()
    except FileNotFoundError:
        return []


def save(store: Store, option: str, words: list[str]) -> None:
    path = _path(store, option)
    if not os.path.exists(path):
        make_folder(store)
        _sweep(store)
    disk.replace(path, " ".join(words).encode())


def digest(value: str) -> str:
    return hashlib.sha256(value.encode(errors="replace")).hexdigest()[:12]


def _path(store: Store, option: str) -> str:
    return f"{folder(store)}/{option}-{digest(store.identity.session_id)}"


def _sweep(store: Store) -> None:
    """Drop the files of sessions that nobody has resumed for half a year."""
    oldest = clock.now() - _KEPT_DAYS * clock.DAY
    with os.scandir(folder(store)) as listing:
        for entry in listing:
            with suppress(FileNotFoundError):  # another session swept it
                if entry.stat().st_mtime_ns < oldest:
                    os.unlink(entry.path)
