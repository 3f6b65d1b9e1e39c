"""Replacing and deleting many files as one change, which is how `forget` survives a crash.

Every replacement is staged first. Then a plan is published, and from that moment the change only rolls forward. The
plan names files and hashes, never content.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple, TypeVar

import orjson

from mycelium.journal import activity, disk, entries, paths, reserve, transaction
from mycelium.journal.entries import Entry
from mycelium.journal.errors import MyceliumError, StorageError
from mycelium.journal.notes import version_of
from mycelium.journal.store import ACTIVITY, INDEX, REWRITE_PLAN, STAGING, VERSIONS, Store
from mycelium.journal.transaction import Transaction
from mycelium.journal.versions import DELTA, WHOLE, Encoded

T = TypeVar("T")

_STAGED_AT_ONCE_BYTES = 8 << 20


class Step(NamedTuple):
    """Put a staged file in a path's place or, without one, delete the file or empty folder there."""

    path: str
    staged: str = ""  # a name in the staging folder
    was: str = ""  # the hash of what is there; empty for a file that only the journal writes
    size: int = 0  # of what is there
    becomes: str = ""


class Rewrite:
    """A plan in the making. Without a transaction it is a rehearsal, which writes nothing."""

    def __init__(self, store: Store, current: Transaction | None) -> None:
        self.store = store
        self.current = current
        self.is_published = False
        self._steps: list[Step] = []
        self._dropped: set[str] = set()
        self._entries: list[Entry] = []
        self._unwritten: list[disk.NewFile] = []
        self._unwritten_bytes = 0

    def put(self, path: str, content: bytes, old: bytes | None = None) -> None:
        """Give `old` for a file that a person or the Go tool may change meanwhile."""
        if self.current is None:
            return
        file = disk.NewFile(self.store.staging_path(), content, like=disk.lstat(self.store.at(path)))
        guard = () if old is None else (version_of(old), len(old), version_of(content))
        self._steps.append(Step(path, os.path.basename(file.path), *guard))
        self._unwritten.append(file)
        self._unwritten_bytes += len(content)
        if self._unwritten_bytes > _STAGED_AT_ONCE_BYTES:
            self._stage()

    def delete(self, path: str, version: str = "") -> None:
        self._steps.append(Step(path, was=version))

    def drop(self, version_files: Iterable[str]) -> None:
        self._dropped.update(_short(os.path.basename(path)) for path in version_files)

    def keep(self, version: Encoded) -> None:
        """Store a version in this form, and in no other."""
        stem = version.path[: len(VERSIONS) + 65]
        self.drop([stem + WHOLE, stem + DELTA])
        self._dropped.discard(_short(os.path.basename(version.path)))
        self.put(*version)

    def log(self, fields: dict[str, object], after: Entry | None = None) -> None:
        if self.current:
            self._entries.append(entries.compose_tracked(self.current.now(after), self.store.identity, fields))

    def publish(self) -> None:
        logged = [entry.raw.decode() for entry in self._entries]
        steps = [[os.fsencode(step.path).decode("latin-1"), *step[1:]] for step in self._steps]
        dropped = sorted(self._dropped.intersection(map(_short, disk.names_in(self.store.at(VERSIONS)))))
        plan = disk.NewFile(self.store.staging_path(), orjson.dumps([steps, dropped, logged]))
        self._unwritten.append(plan)
        self._stage()
        disk.sync_folders([self.store.at(STAGING)])
        disk.rename(plan.path, self.store.at(REWRITE_PLAN))
        self.is_published = True

    def _stage(self) -> None:
        disk.create(self._unwritten)
        self._unwritten, self._unwritten_bytes = [], 0


def run(store: Store, plan: Callable[[Rewrite], T], *, for_real: bool) -> T:
    """Draw up a plan and, if for real, carry it out, even on a full disk."""
    store.require_root()
    if not for_real:
        return plan(Rewrite(store, None))
    published: list[T] = []

    def attempt(_: bool) -> T:
        with transaction.begin(store) as current:
            if not published:  # else recovery has just finished it
                _carry_out(Rewrite(store, current), plan, published)
            reserve.replenish(store)
            return published[0]

    return reserve.drawn_on(store, attempt)


def _carry_out(rewrite: Rewrite, plan: Callable[[Rewrite], T], published: list[T]) -> None:
    store = rewrite.store
    try:
        outcome = plan(rewrite)
        rewrite.publish()
        published.append(outcome)
        if left := _roll_forward(store, *_read_plan(store)):
            raise MyceliumError(_left_alone(left))
    except OSError as error:
        unfinished = "the erasing has begun, and the next change or `mycelium doctor --repair` will finish it"
        raise StorageError.of(error, unfinished if rewrite.is_published else "nothing was erased") from error
    finally:
        if not disk.lstat(store.at(REWRITE_PLAN)):
            with suppress(OSError):  # else the next recovery does
                _empty_staging(store)


def mention_git(store: Store, path: str) -> None:
    """A repository that someone keeps in the journal is not ours to rewrite. The one that `init` makes has no index."""
    if os.path.isfile(store.at(path)) or os.path.isfile(store.at(f"{path}/index")):
        store.notify(f"{path} is left as it is, so whatever was committed there stays; rewrite or delete that history")


def finish(store: Store) -> bool:
    """Carry out the published plan, from wherever it was interrupted. False if it is not a plan of ours."""
    try:
        plan = _read_plan(store)
    except (ValueError, TypeError, AttributeError, MyceliumError, PermissionError, IsADirectoryError):
        return False
    if left := _roll_forward(store, *plan):
        store.notify(_left_alone(left))
    return True


def _left_alone(left: list[str]) -> str:
    others = f" (and {len(left) - 1:,} more)" if len(left) > 1 else ""
    return f"{left[0]}{others} changed during `forget`, or is read-only, and was left as it is; run that `forget` again"


def _roll_forward(store: Store, steps: list[Step], dropped: set[str], logged: list[Entry]) -> list[str]:
    """Returns the paths that had to be left as they are."""
    disk.sync_folders(store.folders_above(REWRITE_PLAN))
    left = [step for step in steps if not _take(store, step)]
    folders = (os.path.dirname(store.at(step.path)) for step in steps if step not in left)
    disk.sync_folders(folder for folder in folders if disk.is_folder(folder))
    # Only now, when what stands in for them or no longer rests on them is durable.
    for name in disk.names_in(store.at(VERSIONS)):
        if _short(name) in dropped:
            disk.remove(store.at(f"{VERSIONS}/{name}"))
    disk.sync_folders([store.at(VERSIONS)])
    unwritten = {step.path for step in left if step.staged}
    activity.append_once(store, [entry for entry in logged if entry.path not in unwritten])
    _delete_index(store)
    disk.remove(store.at(REWRITE_PLAN))
    disk.sync_folders(store.folders_above(REWRITE_PLAN))
    return [step.path for step in left]


def _read_plan(store: Store) -> tuple[list[Step], set[str], list[Entry]]:
    """A journal can come from elsewhere, so its plan must not be able to reach outside it."""
    listed, dropped, lines = orjson.loads(disk.read(store.resolve(REWRITE_PLAN)))
    steps = [Step(os.fsdecode(path.encode("latin-1")), *rest) for path, *rest in listed]
    for step in steps:
        is_inside = paths.parse(step.path) == step.path and ".git" not in step.path.lower().split("/")
        if not is_inside or step.staged.strip("0123456789abcdef") or not isinstance(step.size, int):
            raise ValueError(step.path)
    logged = [entry for line in lines if (entry := entries.parse(line.encode())) and entry.text("tx_id")]
    return steps, set(dropped), logged


def _take(store: Store, step: Step) -> bool:
    """False if the file has to stay as someone else has left it."""
    staged = store.at(f"{STAGING}/{step.staged}")
    try:
        target = store.resolve(step.path)
        if not step.staged and not step.was and disk.is_folder(target):
            if not disk.names_in(target):
                os.rmdir(target)
            return True
        present = disk.read(target) if step.was and disk.lstat(target) else None
        is_as_planned = not step.was or (present is not None and version_of(present) == step.was)
        if not step.staged:
            if is_as_planned and disk.lstat(target):
                os.unlink(target)
            return is_as_planned or present is None
        if not disk.lstat(staged):
            return not (step.was and is_as_planned)
        if is_as_planned:
            disk.rename(staged, target)
            return True
        if present is not None and paths.is_within(step.path, ACTIVITY):
            return _carry_over(store, step, staged, present)
        return present is not None and version_of(present) == step.becomes
    except (MyceliumError, PermissionError, IsADirectoryError, FileNotFoundError):
        return False  # it would be the same at every later try, and recovery must not block the journal


def _carry_over(store: Store, step: Step, staged: str, present: bytes) -> bool:
    """Replace a log file, keeping the lines that another program has appended since the plan was made."""
    blanked = disk.read(staged)
    if version_of(present[: step.size]) != step.was:
        return present.startswith(blanked)
    target = store.at(step.path)
    longer = disk.NewFile(store.staging_path(), blanked + present[step.size :], like=disk.lstat(target))
    disk.create([longer])
    disk.rename(longer.path, target)
    return True


def _delete_index(store: Store) -> None:
    """Moved away first, since readers take no lock and may be adding files to it."""
    if disk.lstat(store.at(INDEX)):
        moved = store.staging_path()
        disk.rename(store.at(INDEX), moved)
        disk.remove(moved)
    disk.sync_folders([*store.folders_above(INDEX), store.at(STAGING)])


def _empty_staging(store: Store) -> None:
    for name in disk.names_in(store.at(STAGING)):
        disk.remove(store.at(f"{STAGING}/{name}"))


def _short(version_file: str) -> str:
    """Part of the hash is enough, and keeps a plan small enough for a full disk."""
    return version_file[:16] + version_file[64:]
