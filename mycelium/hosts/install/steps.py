"""The steps of a plan, and carrying them out."""

import itertools
import os
from collections.abc import Callable
from typing import NamedTuple

from mycelium.api import storage_errors
from mycelium.hosts.install.documents import content_of
from mycelium.journal import disk
from mycelium.journal.errors import MyceliumError


class Step(NamedTuple):
    summary: str  # empty for our own bookkeeping
    run: Callable[[], str | None]  # may return something to tell the user


class Plan(NamedTuple):
    steps: list[Step]
    notes: list[str]  # what the user must still do or know

    @property
    def summaries(self) -> list[str]:
        return [step.summary for step in self.steps if step.summary]

    def carry_out(self, tell: Callable[[str], None]) -> None:
        done = 0
        for step in self.steps:
            try:
                with storage_errors():
                    remark = step.run()
            except MyceliumError as error:
                progress = f"stopped after {done} of {len(self.summaries)} steps; running this again does the rest"
                raise MyceliumError(f"{error}; {progress}") from error
            done += bool(step.summary)
            if remark:
                tell(remark)


def change(path: str, before: bytes | None, after: bytes | None, what: str) -> Step:
    """Change a file of the user's, keeping a backup. None stands for no file."""
    target = os.path.realpath(path)
    require_writable(target)

    def run() -> str | None:
        if content_of(path) != before:
            raise MyceliumError(f"{path} was changed meanwhile by another program, and was left alone")
        remark = back_up(path) if after is not None else None  # one that goes held only what is ours
        if after is None:
            disk.remove(path)
        else:
            put(target, after)
        return remark

    verb = "create" if before is None else "delete" if after is None else "change"
    return Step(f"{verb} {path}: {what}", run)


def require_writable(path: str) -> None:
    folder = os.path.dirname(path)
    while not os.path.lexists(folder):
        folder = os.path.dirname(folder)
    if not os.path.isdir(folder):
        raise MyceliumError(f"{folder} is not a folder; nothing was changed; move it away, then run this again")
    for place in (path, folder):
        if os.path.exists(place) and not os.access(place, os.W_OK):
            raise MyceliumError(f"{place} is read-only; nothing was changed; make it writable, then run this again")


def put(path: str, content: bytes) -> None:
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    disk.replace(path, content)


def back_up(path: str) -> str | None:
    """Keep a private copy beside the file, never over an earlier one."""
    content = content_of(path)
    if content is None:
        return None
    for number in itertools.count(1):
        backup = f"{path}.mycelium-backup" + (f"-{number}" if number > 1 else "")
        if not os.path.lexists(backup):
            put(os.path.join(os.path.realpath(os.path.dirname(backup)), os.path.basename(backup)), content)
        if os.path.isfile(backup) and content_of(backup) == content:
            break
    return f"kept a backup: {backup}"


def link(path: str, target: str) -> Step:
    require_writable(f"{os.path.dirname(path)}/.")

    def run() -> None:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        if os.path.islink(path):
            os.unlink(path)
        os.symlink(target, path)

    return Step(f"link {path} to {target}", run)


def unlink(path: str) -> Step:
    def run() -> None:
        os.unlink(path)
        remove_if_empty(os.path.dirname(path))

    return Step(f"remove the link {path}", run)


def target_of(path: str) -> str | None:
    return os.readlink(path) if os.path.islink(path) else None


def remove_if_empty(folder: str) -> None:
    if os.path.isdir(folder) and not os.path.islink(folder) and not os.listdir(folder):
        os.rmdir(folder)
