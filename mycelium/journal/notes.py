"""Reading what is on disk: one note, or the files below a folder."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from mycelium.journal import disk, limits, paths
from mycelium.journal.errors import MyceliumError, NotFound
from mycelium.journal.paths import NotePath
from mycelium.journal.store import Store

ABSENT = "sha256:absent"
_BATCH_NOTES = 500
_BATCH_BYTES = 16 << 20


class Note(NamedTuple):
    """A note at one moment. One that does not exist has the version `ABSENT`."""

    path: NotePath
    version: str = ABSENT
    content: bytes = b""
    stat: os.stat_result | None = None

    @property
    def exists(self) -> bool:
        return self.version != ABSENT

    @property
    def is_read_only(self) -> bool:
        return self.stat is not None and not self.stat.st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)


def version_of(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def short(version: str) -> str:
    """Enough of its digits to name a version."""
    return version.removeprefix("sha256:")[:12]


def load(store: Store, path: NotePath) -> Note:
    location = store.resolve(path)
    found = disk.lstat(location)
    if found is None:
        return Note(path)
    if stat.S_ISDIR(found.st_mode):
        raise MyceliumError(f"{path} is a folder, not a note; see `mycelium ls {path}`")
    if not stat.S_ISREG(found.st_mode):
        raise MyceliumError(f"{path} is not a regular file; move it out of the journal")
    if not paths.is_reserved(path):
        limits.check_size(path, found.st_size, limits.NOTE_BYTES)
    try:
        content = disk.read(location)
    except FileNotFoundError:
        return Note(path)
    return Note(path, version_of(content), content, found)


def require(store: Store, path: NotePath) -> Note:
    note = load(store, path)
    if not note.exists:
        raise not_found(store, path)
    return note


def not_found(store: Store, path: NotePath) -> NotFound:
    from mycelium.journal import missing

    return NotFound(f"{path}: not found; {missing.next_step(store, path)}")


def is_there(store: Store, path: NotePath) -> bool:
    return os.path.isfile(store.at(path))


def is_folder(store: Store, path: NotePath) -> bool:
    return os.path.isdir(store.resolve(path))


def is_unchanged(store: Store, note: Note) -> bool:
    return _identity(disk.lstat(store.at(note.path))) == _identity(note.stat)


def _identity(found: os.stat_result | None) -> tuple[int, ...] | None:
    return found and (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


def look_alike_of(store: Store, path: NotePath) -> NotePath | None:
    """The existing note or folder from which a missing path differs only by case or Unicode form."""
    for step in paths.lineage(path):
        if not os.path.lexists(store.at(step)):
            folder, _, name = step.rpartition("/")
            wanted = paths.look_alike(name)
            others = (other for other in disk.names_in(store.at(folder)) if paths.look_alike(other) == wanted)
            return next((paths.join(folder, other) for other in others), None)
    return None


def children(store: Store, folder: str, *, hidden: bool = False) -> list[os.DirEntry[str]]:
    """A folder's entries by name. Dot names are left out unless asked for, and so are the journal's own."""
    skipped = ("" if hidden else ".") + ("" if folder else "_")
    try:
        with os.scandir(store.at(folder)) as listing:
            return sorted([entry for entry in listing if entry.name[0] not in skipped], key=attrgetter("name"))
    except (FileNotFoundError, NotADirectoryError):  # moved away while we walked
        return []


def walk(
    store: Store, folder: str = "", *, hidden: bool = False, passed_over: Callable[[NotePath, str], None] | None = None
) -> Iterator[tuple[NotePath, os.DirEntry[str]]]:
    """The regular files below a folder, depth first. `passed_over` hears of anything else, with the reason."""
    prefix = f"{folder}/" if folder else ""
    try:
        entries = children(store, folder, hidden=hidden)
    except PermissionError as error:
        if passed_over is None:
            raise
        passed_over(NotePath(folder), error.strerror or "unreadable")
        return
    for entry in entries:
        path: NotePath = prefix + entry.name  # type: ignore[assignment]  # NotePath() is a call, and this loop is hot
        if entry.is_file(follow_symlinks=False):
            yield path, entry
        elif entry.is_dir(follow_symlinks=False):
            yield from walk(store, path, hidden=hidden, passed_over=passed_over)
        elif passed_over:
            passed_over(path, why_passed_over(entry))


def why_passed_over(entry: os.DirEntry[str]) -> str:
    """For what is neither a file nor a folder."""
    return "a symlink" if entry.is_symlink() else "not a regular file"


def in_batches(loaded: Iterable[Note]) -> Iterator[list[Note]]:
    """Groups that are worth one round of syncs and fit in memory."""
    batch: list[Note] = []
    size = 0
    for note in loaded:
        batch.append(note)
        size += len(note.content)
        if len(batch) == _BATCH_NOTES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
