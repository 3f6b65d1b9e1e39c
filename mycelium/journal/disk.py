"""The only module that syncs, renames or appends.

A file's bytes are durable once it is synced; its name, once its folder is. Nothing here takes the lock.
"""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple, TypeVar

T = TypeVar("T")

_UNSUPPORTED = (errno.EINVAL, errno.ENOTSUP, errno.ENOTTY)
_OPEN_AT_ONCE = 128
_WORTH_THREADS, _THREADS = 32, 32
_SMALL_FILE_BYTES = 32 << 10


class NewFile(NamedTuple):
    path: str
    content: bytes
    mode: int = 0o600  # before the umask
    like: os.stat_result | None = None  # the file that this one will replace, whose mode and owner it takes


@contextmanager
def opened(path: str, flags: int = os.O_RDONLY, mode: int = 0o666) -> Iterator[int]:
    """A descriptor that was not reached through a final symlink, and did not wait for a FIFO's other end."""
    descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, mode)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def read(path: str, most: int | None = None) -> bytes:
    """A file's bytes; of one with more than `most`, only enough to show that."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        content = os.read(descriptor, _SMALL_FILE_BYTES)
        if len(content) < _SMALL_FILE_BYTES and not os.read(descriptor, 1):
            return content
        with open(descriptor, "rb", closefd=False) as file:
            file.seek(0)
            return file.read(most + 1 if most and os.fstat(descriptor).st_size > most else -1)
    finally:
        os.close(descriptor)


def create(files: Sequence[NewFile]) -> None:
    """Write new files and sync their bytes. Writing several before syncing any lets them share a disk commit."""
    for start in range(0, len(files), _OPEN_AT_ONCE):
        with ExitStack() as stack:
            descriptors = []
            for file in files[start : start + _OPEN_AT_ONCE]:
                mode = 0o600 if file.like else file.mode
                descriptor = stack.enter_context(opened(file.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
                write_all(descriptor, file.content)
                if file.like:
                    _inherit(descriptor, file.like)
                descriptors.append(descriptor)
            _each(_sync, descriptors)


def rename(source: str, target: str) -> None:
    os.rename(source, target)


def replace(path: str, content: bytes, mode: int = 0o600) -> None:
    """Durably and atomically set a file outside a transaction. An existing file keeps its mode."""
    folder = os.path.dirname(path)
    staged = os.path.join(folder, f".mycelium-{os.urandom(8).hex()}.tmp")
    try:
        create([NewFile(staged, content, mode, lstat(path))])
        rename(staged, path)
    except BaseException:
        remove(staged)
        raise
    sync_folders([folder])


def write_in_place(path: str, content: bytes) -> None:
    """For a content that never changes: a second run mends what a crash tore, and no staged file is left behind."""
    with opened(path, os.O_WRONLY | os.O_CREAT, 0o600) as descriptor:
        write_all(descriptor, content)
        os.ftruncate(descriptor, len(content))
        _sync(descriptor)


def append_lines(path: str, lines: bytes, folders: Iterable[str]) -> None:
    """Durably add whole lines, first ending a torn one. `folders` lead to the file.

    They are synced before its first byte is written, so a file that holds anything has a durable name.
    """
    with opened(path, os.O_RDWR | os.O_APPEND | os.O_CREAT) as descriptor:
        size = os.fstat(descriptor).st_size
        if size == 0:
            sync_folders(folders)
        elif os.pread(descriptor, 1, size - 1) != b"\n":
            lines = b"\n" + lines
        try:
            write_all(descriptor, lines)
            _sync(descriptor)
        except OSError:
            # After a failed sync the lines can be read back and yet never reach the disk.
            with suppress(OSError):
                os.ftruncate(descriptor, size)
            raise


def write_again(path: str, offset: int) -> None:
    """Make a file durable from this offset on, even if an earlier sync of it failed and dropped the dirty pages."""
    with opened(path, os.O_RDWR) as descriptor:
        while chunk := os.pread(descriptor, 1 << 20, offset):
            offset += os.pwrite(descriptor, chunk, offset)
        _sync(descriptor)


def sync_folders(folders: Iterable[str]) -> None:
    """Sync each folder once, in the order given."""
    for folder in dict.fromkeys(folders):
        with opened(folder, os.O_RDONLY | os.O_DIRECTORY) as descriptor:
            try:
                _sync(descriptor)
            except OSError as error:
                if error.errno not in _UNSUPPORTED:  # some network file systems cannot sync a folder
                    raise


def remove(path: str) -> None:
    """Delete a file or a whole folder, if it is there."""
    found = lstat(path)
    if found and stat.S_ISDIR(found.st_mode):
        import shutil

        try:
            shutil.rmtree(path)
        except PermissionError:  # a folder in it is read-only
            os.chmod(path, stat.S_IRWXU)
            for name in names_in(path):
                remove(f"{path}/{name}")
            os.rmdir(path)
    elif found:
        os.unlink(path)


def remove_all(paths: Sequence[str]) -> None:
    _each(remove, paths)


def _each(call: Callable[[T], None], items: Sequence[T]) -> None:
    """Many calls that wait for the disk go faster together. All have ended when this returns or raises."""
    if len(items) < _WORTH_THREADS:
        for item in items:
            call(item)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(lambda share: [*map(call, share)], [items[n::_THREADS] for n in range(_THREADS)]))


def lstat(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_folder(path: str) -> bool:
    """Unlike `os.path.isdir`, this does not take a disk error for a no."""
    found = lstat(path)
    return found is not None and stat.S_ISDIR(found.st_mode)


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def bytes_in(folder: str) -> int:
    found = (lstat(f"{folder}/{name}") for name in names_in(folder))
    return sum(file.st_size for file in found if file)


def write_all(descriptor: int, content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def _inherit(descriptor: int, old: os.stat_result) -> None:
    if (old.st_uid, old.st_gid) != (os.geteuid(), os.getegid()):
        with suppress(PermissionError):  # only root may give a file away
            os.fchown(descriptor, old.st_uid, old.st_gid)
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # There, fsync stops at the drive's cache.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
    os.fsync(descriptor)
