"""Notes and log lines from another machine, landing as one change.

Everything is staged in one folder, which is moved into `_tx` and given a plan. From that moment on, whoever takes the
lock next finishes it, so no command sees a note without the entries that account for it.
"""

import errno
import hashlib
import os
import posixpath
from contextlib import suppress
from typing import NamedTuple

import orjson

from mycelium.journal import disk, limits, logunion, notes, paths, versions
from mycelium.journal.errors import DISK_FULL, MyceliumError, StorageError
from mycelium.journal.notes import ABSENT, Note
from mycelium.journal.paths import NotePath
from mycelium.journal.store import ACTIVITY, ARRIVAL, LOCAL, Store

_PLAN = f"{ARRIVAL}/plan.json"
_DISK_TROUBLE = (*DISK_FULL, errno.EIO, errno.EROFS, errno.EMFILE, errno.ENFILE, errno.ENOMEM)
_BUFFER_BYTES = 16 << 20
# In the order in which they are carried out. The bookkeeping of the sync comes last.
_KINDS = _VERSION, _REMOVE, _PUT, _LOG, _RECORD = "version", "remove", "put", "log", "record"


class _Step(NamedTuple):
    kind: str
    path: NotePath
    expected: str  # the version of the note that it replaces
    staged: str

    def is_sound(self) -> bool:
        if home := {_LOG: ACTIVITY, _VERSION: LOCAL, _RECORD: LOCAL}.get(self.kind):
            return paths.parse(self.path) == self.path and paths.is_within(self.path, home)
        return paths.parse_writable(self.path) == self.path


def sibling_of(path: str, version: str) -> NotePath:
    """Where the other side of a conflict is kept. Every machine picks the same name for the same text."""
    folder, name = posixpath.split(path)
    stem, extension = posixpath.splitext(name) if len(name.rpartition(".")[2]) < 16 else (name, "")
    ending = f".conflict-{hashlib.sha256(f'{name} {version}'.encode()).hexdigest()[:8]}{extension}"
    room = min(limits.NAME_BYTES, limits.PATH_BYTES - len(folder.encode()) - 1) - len(ending.encode())
    return paths.join(folder, stem.encode()[: max(room, 1)].decode(errors="ignore") + ending)


class Arrival:
    """Collects the steps in a new `folder`, which is the caller's to delete if they never land.

    Nothing in the journal changes before `land`. Only `expect` and `log` may be called without the lock.
    """

    def __init__(self, store: Store, folder: str) -> None:
        self._store, self._folder = store, folder
        self._steps: list[tuple[str, str, str]] = []
        self._expected: dict[tuple[str, str], range] = {}  # the steps for each path and version, until it is put
        self._unwritten: list[disk.NewFile] = []
        self._unwritten_bytes = 0
        os.makedirs(folder, 0o700)

    def expect(self, path: NotePath, content: bytes) -> None:
        """Stage a note that is likely to be new, so that writers need not wait for that. It lands only if `put`."""
        first = len(self._steps)
        self.put(Note(path), content)
        self._expected[path, notes.version_of(content)] = range(first, len(self._steps))

    def put(self, before: Note, content: bytes) -> None:
        """`before` must have been adopted."""
        version = notes.version_of(content)
        if not before.exists and (before.path, version) in self._expected:
            del self._expected[before.path, version]
            return
        if file := versions.encode(self._store, version, content, before if before.content else None):
            self._stage(_VERSION, file.path, file.content)
        self._stage(_PUT, before.path, content, before, 0o666)

    def remove(self, before: Note) -> None:
        self._steps.append((_REMOVE, before.path, before.version))

    def log(self, file: str, lines: bytes) -> None:
        """Add the entries that a log file lacks."""
        # Found out later, this would leave the notes in place without their entries.
        nearest = next(filter(disk.lstat, [self._store.resolve(file), *self._store.folders_above(file)]))
        if not os.access(nearest, os.W_OK):
            raise MyceliumError(f"{nearest} is read-only, so nothing was received; make it writable and sync again")
        self._stage(_LOG, file, lines, mode=0o666)

    def record(self, path: str, content: bytes) -> None:
        """Set a file in `_local`, once all else is in place."""
        self._stage(_RECORD, path, content)

    def flush(self) -> None:
        disk.create(self._unwritten)
        self._unwritten, self._unwritten_bytes = [], 0

    def land(self) -> None:
        self.flush()
        disk.sync_folders([self._folder])
        disk.rename(self._folder, self._store.resolve(ARRIVAL))
        disk.sync_folders([*self._store.folders_above(_PLAN), os.path.dirname(self._folder)])
        unwanted = {number for numbers in self._expected.values() for number in numbers}
        plan = [None if number in unwanted else step for number, step in enumerate(self._steps)]
        disk.replace(self._store.at(_PLAN), orjson.dumps(plan))
        _carry_out(self._store)
        _clear(self._store)

    def _stage(self, kind: str, path: str, content: bytes, before: Note | None = None, mode: int = 0o600) -> None:
        self._unwritten.append(
            disk.NewFile(f"{self._folder}/{len(self._steps)}", content, mode, before and before.stat)
        )
        self._steps.append((kind, path, before.version if before else ""))
        self._unwritten_bytes += len(content)
        if self._unwritten_bytes > _BUFFER_BYTES:
            self.flush()


def finish(store: Store) -> None:
    """Complete an interrupted arrival, or clear away one that had not begun to land. Call it under the lock."""
    try:
        if disk.lstat(store.resolve(_PLAN)):
            _carry_out(store)
    except (OSError, MyceliumError, ValueError, TypeError) as error:
        if isinstance(error, OSError) and error.errno in _DISK_TROUBLE:
            # It will pass. Without the plan, the notes that have landed would be taken for hand edits.
            raise StorageError.of(error, "an interrupted sync is not finished, so nothing else was changed") from error
        # Nothing else may block the journal. All that was replaced is stored, and the remote has the rest.
        cause = StorageError.of(error) if isinstance(error, OSError) else error
        store.notify(f"could not finish an interrupted sync ({cause}); run `mycelium sync` again")
    _clear(store)


def _clear(store: Store) -> None:
    if disk.lstat(store.at(_PLAN)):
        # The plan goes first, and durably: a step is known to be done by the state of its staged file.
        disk.remove(store.at(_PLAN))
        disk.sync_folders([store.at(ARRIVAL)])
    disk.remove(store.at(ARRIVAL))


def _carry_out(store: Store) -> None:
    planned = enumerate(orjson.loads(disk.read(store.at(_PLAN))))
    steps = [_Step._make([*step, store.at(f"{ARRIVAL}/{number}")]) for number, step in planned if step]
    if not all(step.is_sound() for step in steps):  # a plan is a file, and could have come with a copied folder
        raise MyceliumError(f"{_PLAN} is damaged")
    for kind in _KINDS:
        if due := [step for step in steps if step.kind == kind]:
            for step in due:
                store.resolve(step.path)
            if kind != _REMOVE:
                store.make_way([step.path for step in due])
            for step in due:
                _take(store, step)
            folders = dict.fromkeys(folder for step in due for folder in store.folders_above(step.path))
            disk.sync_folders([*filter(disk.is_folder, folders), store.at(ARRIVAL)])


def _take(store: Store, step: _Step) -> None:
    # A removal moves its note to the staged name; each other step takes its file from there.
    if bool(disk.lstat(step.staged)) == (step.kind == _REMOVE):
        return
    target = store.at(step.path)
    if step.kind == _REMOVE:
        if not disk.is_folder(target) and _clear_place(store, step):
            disk.rename(target, step.staged)
        with suppress(OSError):  # at the first folder that is not empty
            for folder in store.folders_above(step.path)[:-1]:
                os.rmdir(folder)
    elif step.kind == _LOG and disk.lstat(target):
        _extend_log(store, step.path, disk.read(step.staged))
    else:
        if step.kind == _PUT:
            _clear_place(store, step)
        disk.rename(step.staged, target)


def _clear_place(store: Store, step: _Step) -> bool:
    """Whether the expected note is there. Our lock does not stop an editor, so any other is kept as a sibling."""
    target = store.at(step.path)
    if disk.is_folder(target):
        for folder, _, _ in os.walk(target, topdown=False):
            os.rmdir(folder)
    found = notes.load(store, step.path).version
    if found not in (step.expected, ABSENT):
        sibling = sibling_of(step.path, f"{found} {os.urandom(8).hex()}")
        disk.rename(target, store.at(sibling))
        disk.sync_folders([os.path.dirname(target)])
        store.notify(f"{step.path} was edited while a sync replaced it; the edit is kept as {sibling}")
    return found == step.expected != ABSENT


def _extend_log(store: Store, file: str, lines: bytes) -> None:
    have = disk.read(store.at(file))
    added = logunion.additions(have, lines)
    if added.reworded:
        disk.replace(store.at(file), added.applied_to(have))
    elif added.new:
        disk.append_lines(store.at(file), logunion.as_lines(added.new), store.folders_above(file))
    else:  # an interrupted run appended them, and may not have synced
        disk.write_again(store.at(file), 0)
