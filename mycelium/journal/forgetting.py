"""`forget PATH`: erasing a note with every version that it has had, under any name."""

import os
import posixpath
from typing import NamedTuple

from mycelium.journal import disk, external, notes, past, paths, recovery, rewrite, versions
from mycelium.journal.entries import Entry
from mycelium.journal.errors import MyceliumError, NotFound
from mycelium.journal.paths import NotePath
from mycelium.journal.rewrite import Rewrite
from mycelium.journal.store import Store, silent
from mycelium.journal.terms import Terms

# Backups and swap files, as Vim, Emacs, Kate and JetBrains name them.
_EDITORS_COPIES = ("{}~", "#{}#", ".{}.swp", ".{}.swo", ".{}.swx", ".{}.un~", ".{}.kate-swp", "{}___jb_old___")


class Erased(NamedTuple):
    """What `forget PATH` erased, or would erase."""

    notes: list[str]
    names: list[str]  # all that they ever had, even if they were forgotten already
    versions: list[str]
    shared: dict[str, list[str]]  # the versions that stay, by the other note that has or had them
    copies: tuple[str, ...] = ()  # that editors left beside them
    elsewhere: tuple[str, ...] = ()  # what a sync has sent away already, and how to purge it


class _Life(NamedTuple):
    """All that the notes now or last at one path have been."""

    names: set[str]
    versions: set[str]


def forget(store: Store, typed: str, *, yes: bool = False, recursive: bool = False, rationale: str = "") -> Erased:
    """Without `yes`, only say what would be erased."""
    terms = Terms(rationale=rationale)
    terms.check()
    path = paths.parse_removable(typed)
    return rewrite.run(store, lambda plan: _plan(plan, path, recursive, terms), for_real=yes)


def _plan(plan: Rewrite, path: NotePath, recursive: bool, terms: Terms) -> Erased:
    store = plan.store
    changes = past.changes(store)
    last: dict[str, Entry] = {name: entry for entry in changes for name in (entry.path, entry.source)}
    lives = _lives(changes)
    present = _present(store, path)
    for name, version in present.items():
        lives.setdefault(name, _Life({name}, set())).versions.add(version)
    ours = {name: lives.pop(name) for name in sorted(lives) if paths.is_within(name, path)}
    if not recursive and (notes.is_folder(store, path) or (ours and path not in ours)):
        raise MyceliumError(f"{path} is a folder; pass --recursive to forget every note that is or was in it")
    if not recursive:  # a note may stand where a folder stood
        lives |= {name: ours.pop(name) for name in list(ours) if name != path}
    if not ours:
        return _already_forgotten(store, path, changes)

    files = versions.files(store)
    doomed = versions.with_stand_ins(store, (version for life in ours.values() for version in life.versions), files)
    held = {name: doomed & versions.with_stand_ins(store, life.versions, files) for name, life in sorted(lives.items())}
    doomed.difference_update(*held.values())
    plan.drop(file for version in doomed for file in files.get(version, ()))
    for whole in versions.freed_from(store, doomed):
        plan.keep(whole)
    for name in ours:
        if name in present:
            plan.delete(name, present[name])
        plan.log({"op": "forget", "path": name, "prior_version": present.get(name), **terms.details()}, last.get(name))
    names = {name for life in ours.values() for name in life.names}
    # Beside a name that another note has taken since, they are that note's.
    copies = [copy for name in sorted(names - lives.keys()) for copy in _editors_copies(store, name)]
    copies = [copy for copy in copies if copy not in lives and copy not in ours]
    for copy in copies:
        plan.delete(copy)
    for folder in {posixpath.dirname(name) for name in names}:
        for name in disk.names_in(store.at(folder)):
            if name.startswith(recovery.GO_TEMP_PREFIX):  # a copy that a killed Go write left behind
                plan.delete(paths.join(folder, name))
    if notes.is_folder(store, path):
        for folder, _, _ in os.walk(store.at(path), topdown=False):
            plan.delete(os.path.relpath(folder, store.root))
    for folder in sorted({above for name in names for above in (paths.ROOT, *paths.lineage(name)[:-1])}):
        rewrite.mention_git(store, paths.join(folder, ".git"))
    shared = {name: sorted(kept) for name, kept in held.items() if kept}
    return Erased(list(ours), sorted(names), sorted(doomed & files.keys()), shared, tuple(copies))


def _editors_copies(store: Store, path: str) -> list[str]:
    folder, name = posixpath.split(path)
    copies = (paths.join(folder, form.format(name)) for form in _EDITORS_COPIES)
    return [copy for copy in copies if os.path.isfile(file := store.at(copy)) and os.path.realpath(file) == file]


def _lives(changes: list[Entry]) -> dict[str, _Life]:
    """Replay the log, so that a version stays with its note across renames and not with the name."""
    lives: dict[str, _Life] = {}
    for entry in changes:
        path = entry.path
        if entry.op == "forget":
            lives.pop(path, None)
            continue
        life = lives.setdefault(path, _Life({path}, set()))
        if entry.op == "mv" and entry.source != path:
            moved = lives.pop(entry.source, _Life({entry.source}, set()))
            life.names.update(moved.names)
            life.versions.update(moved.versions)
        life.versions.update(past.versions_in(entry))
    return lives


def _present(store: Store, path: NotePath) -> dict[str, str]:
    """The version of every note on disk, logged or not, and of every file at or below the path."""
    others = (name for name, _ in notes.walk(store, passed_over=silent) if external.is_note(name))
    found = {note.path: note.version for note in external.load_all(store, others)}
    inside = [name for name, _ in notes.walk(store, path, hidden=True)] if notes.is_folder(store, path) else [path]
    found |= {name: notes.load(store, paths.parse_removable(name)).version for name in inside}
    return {name: version for name, version in found.items() if version != notes.ABSENT}


def _already_forgotten(store: Store, path: NotePath, changes: list[Entry]) -> Erased:
    """A rerun succeeds, as the first run may have been killed before it could say so. A mistake does not."""
    name: str = path
    last = None
    for entry in changes:
        if entry.op == "mv" and entry.source == name:
            name, last = entry.path, entry
        elif paths.is_within(entry.path, name):
            last = entry
    if last is None:
        raise notes.not_found(store, path)
    if last.op != "forget":
        raise NotFound(f"{path} was moved to {last.path}, and its versions with it; forget it under that name")
    lives = _lives([entry for entry in changes if entry.op != "forget"])
    names = {one for held_at, life in lives.items() if paths.is_within(held_at, name) for one in life.names}
    return Erased([], sorted(names | {name}), [], {})
