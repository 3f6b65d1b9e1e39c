"""Putting settled notes in their places, and the log entries that account for what the sync itself did."""

import os
from typing import Any, NamedTuple

from mycelium.journal import arrivals, disk, notes, paths, secrets
from mycelium.journal.arrivals import Arrival
from mycelium.journal.errors import MyceliumError
from mycelium.journal.notes import ABSENT, Note
from mycelium.journal.paths import NotePath
from mycelium.journal.store import Store
from mycelium.sync import rules, settling
from mycelium.sync.rules import CONFLICT_OF
from mycelium.sync.settling import Outcome


class Conflict(NamedTuple):
    path: str
    kept_as: str
    why: str


class Obstacle(MyceliumError):
    """Something here keeps one note from being changed."""


class Placed(NamedTuple):
    before: str
    version: str
    details: dict[str, Any]  # for its log entry, if it needs one


class Placer:
    """Give it removals first, since they make room."""

    def __init__(self, store: Store, arrival: Arrival) -> None:
        self._store = store
        self._arrival = arrival
        self._names: dict[str, set[str]] = {}
        self._new_folders: set[str] = set()
        self.placed: dict[str, Placed] = {}
        self.conflicts: list[Conflict] = []

    def load(self, path: str) -> Note:
        """The note that is here now. A folder in its place counts as none."""
        try:
            note = (
                Note(NotePath(path))
                if notes.is_folder(self._store, NotePath(path))
                else notes.load(self._store, NotePath(path))
            )
        except (MyceliumError, PermissionError) as error:
            raise Obstacle(str(error)) from None
        folder, _, name = path.rpartition("/")
        if note.exists and folder not in self._names:
            self._names[folder] = set(disk.names_in(self._store.at(folder)))
        if note.exists and name not in self._names[folder]:
            raise Obstacle("this disk takes it for another note, whose name differs only by case or Unicode form")
        return note

    def check_changeable(self, note: Note) -> None:
        if note.is_read_only:
            raise Obstacle("it is read-only; if it may change, `chmod u+w` it")
        folder = next(filter(os.path.isdir, self._store.folders_above(note.path)))
        if not os.access(folder, os.W_OK):
            raise Obstacle("its folder is read-only")

    def apply(self, note: Note, outcome: Outcome, *, aside_is_theirs: bool) -> None:
        """`note` must have been adopted."""
        if outcome.aside is not None:  # first, so that an obstacle to it leaves the note as it is
            self._set_aside(note.path, outcome.aside, outcome.why, is_theirs=aside_is_theirs)
        if outcome.content is None:
            self._remove(note)
        elif not note.exists and self._is_folder(note.path):
            self._set_aside(note.path, outcome.content, settling.FOLDER, is_theirs=True)
        elif not note.exists or outcome.content != note.content:
            self._put(note, outcome.content, {"merged": True} if outcome.merged else {})

    def _is_folder(self, path: str) -> bool:
        """Whether a folder that holds anything will stand at this path."""
        if path in self._new_folders:
            return True
        if not os.path.isdir(self._store.at(path)):
            return False
        others: list[str] = []
        inside = [
            name for name, _ in notes.walk(self._store, path, hidden=True, passed_over=lambda *why: others.extend(why))
        ]
        return bool(others) or any(name not in self.placed or self.placed[name].version != ABSENT for name in inside)

    def _remove(self, note: Note) -> None:
        if note.exists:
            self._arrival.remove(note)
            self.placed[note.path] = Placed(note.version, ABSENT, {})

    def _put(self, note: Note, content: bytes, details: dict[str, Any]) -> None:
        folders = [folder for folder in paths.lineage(note.path)[:-1] if folder not in self._new_folders]
        for folder in folders:
            if folder in self.placed and self.placed[folder].version != ABSENT:
                raise Obstacle(f"the remote also has a file named {folder}")
            if folder not in self.placed and (in_the_way := self.load(folder)).exists:
                self._remove(in_the_way)
                self._set_aside(folder, in_the_way.content, settling.FOLDER, is_theirs=False)
        self._new_folders.update(folders)
        self._arrival.put(note, content)
        self.placed[note.path] = Placed(note.version, notes.version_of(content), details)

    def _set_aside(self, path: str, content: bytes, why: str, *, is_theirs: bool) -> None:
        version = salt = notes.version_of(content)
        while True:
            sibling = self.load(arrivals.sibling_of(path, salt))
            there = self.placed[sibling.path].version if sibling.path in self.placed else sibling.version
            if there == version or (
                sibling.path not in self.placed and not os.path.lexists(self._store.at(sibling.path))
            ):
                break
            salt += "+"
        if rules.objection(sibling.path):
            raise Obstacle("both sides changed it, and its path is too long for a sibling; move it")
        if there != version:
            # A credential in the remote's text has been shared already.
            allowed = is_theirs and secrets.find_new(content) is not None
            self._put(sibling, content, {CONFLICT_OF: path, "allow_secret": allowed or None})
        self.conflicts.append(Conflict(path, sibling.path, why))
