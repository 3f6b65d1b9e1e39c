"""Copying notes in from elsewhere. Nothing is overwritten, so a second run changes nothing."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from mycelium.journal import disk, limits, notes, paths, text, transaction, writing
from mycelium.journal.errors import BadInput, MyceliumError, NotFound, Refused
from mycelium.journal.notes import Note
from mycelium.journal.store import Progress, Store, silent
from mycelium.journal.terms import Terms
from mycelium.journal.transaction import Change, Transaction


@dataclass
class Imported:
    """What became of each file. The mappings give the reason by path."""

    added: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    differing: list[str] = field(default_factory=list)  # the journal has other text there, and keeps it
    refused: dict[str, str] = field(default_factory=dict)  # a rule forbids it
    failed: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # not a note
    not_text: list[str] = field(default_factory=list)  # added, but out of reach of grep and search

    def include(self, more: "Imported") -> None:
        self.added += more.added
        self.unchanged += more.unchanged
        self.differing += more.differing
        self.refused |= more.refused
        self.failed |= more.failed
        self.not_text += more.not_text


def import_folder(
    store: Store, folder: str, *, rationale: str = "", allow_secret: bool = False, progress: Progress = silent
) -> Imported:
    source = os.path.realpath(folder)
    if not os.path.isdir(source):
        raise NotFound(f"{folder} is not a folder; to bring in one file, use `mycelium write PATH < FILE`")
    if paths.is_within(source, store.root):
        raise BadInput(f"{folder} is part of this journal already; name another folder, or use `mv`")
    result = Imported()
    found = list(_walk(source, "", store.root, result))

    def read() -> Iterator[tuple[str, bytes]]:
        for done, path in enumerate(found):
            progress(done, len(found))
            try:
                yield path, disk.read(f"{source}/{path}", limits.NOTE_BYTES)
            except (PermissionError, FileNotFoundError) as error:
                result.failed[path] = error.strerror or "it cannot be read"

    return _import(store, read(), Terms(rationale=rationale, allow_secret=allow_secret), result)


def import_notes(
    store: Store, incoming: Iterable[tuple[str, bytes]], *, rationale: str = "", allow_secret: bool = False
) -> Imported:
    """`incoming` gives each note's path in the journal, and its content."""
    return _import(store, incoming, Terms(rationale=rationale, allow_secret=allow_secret), Imported())


def _walk(source: str, folder: str, journal: str, result: Imported) -> Iterator[str]:
    try:
        with os.scandir(f"{source}/{folder}") as listing:
            children = sorted(listing, key=lambda child: child.name)
    except PermissionError as error:
        if not folder:
            raise
        result.failed[f"{folder}/"] = error.strerror or "it cannot be read"
        return
    for child in children:
        path = paths.join(folder, child.name)
        is_folder = child.is_dir(follow_symlinks=False)
        if reason := _not_a_note(path, child, journal):
            result.skipped[path + "/" * is_folder] = reason
        elif is_folder:
            yield from _walk(source, path, journal, result)
        else:
            yield path


def _not_a_note(path: str, child: os.DirEntry[str], journal: str) -> str:
    if paths.is_hidden(path):
        return "hidden"
    if paths.is_reserved(path):
        return "names that start with '_' are reserved; rename it to bring it in"
    if child.is_symlink():
        return "a symlink"
    if child.is_dir():
        return "the journal itself" if os.path.normpath(child.path) == journal else ""
    if not child.is_file():
        return "not a regular file"
    return "an editor's temporary file" if paths.is_editor_litter(path) else ""


def _import(store: Store, incoming: Iterable[tuple[str, bytes]], terms: Terms, result: Imported) -> Imported:
    terms.check()
    for batch in notes.in_batches(_admissible(incoming, terms, result)):
        while batch:
            now, batch = _apart(batch)
            result.include(transaction.run(store, partial(_add, now, terms)))
    return result


def _admissible(incoming: Iterable[tuple[str, bytes]], terms: Terms, result: Imported) -> Iterator[Note]:
    for typed, content in incoming:
        try:
            path = paths.parse_writable(typed)
            terms.screen("the path", path.encode())
            limits.check_size("the note", len(content), limits.NOTE_BYTES)
        except MyceliumError as error:
            result.refused[typed] = str(error).removeprefix(f"{typed}: ")
        else:
            yield Note(path, content=content)


def _apart(batch: list[Note]) -> tuple[list[Note], list[Note]]:
    """Notes that can be committed together, and those that could be the same file or folder as one of them."""
    now: list[Note] = []
    later: list[Note] = []
    files: set[str] = set()
    folders: set[str] = set()
    for note in batch:
        *above, key = paths.lineage(paths.look_alike(note.path))
        (later if key in files or key in folders or files.intersection(above) else now).append(note)
        files.add(key)
        folders.update(above)
    return now, later


def _add(batch: list[Note], terms: Terms, current: Transaction) -> Imported:
    store, outcome, changes = current.store, Imported(), []
    for new in batch:
        try:
            present = notes.load(store, new.path)
            if present.exists:
                (outcome.unchanged if present.content == new.content else outcome.differing).append(new.path)
                continue
            writing.check_room_for(store, new.path)
            terms.screen("the note", new.content)
        except (MyceliumError, PermissionError) as error:
            (outcome.refused if isinstance(error, Refused) else outcome.failed)[new.path] = str(error)
            continue
        changes.append(Change("write", present, new.content, details=terms.details(via="import")))
        outcome.added.append(new.path)
        if text.decode(new.content) is None:
            outcome.not_text.append(new.path)
    if changes:
        current.commit(changes)
    return outcome
