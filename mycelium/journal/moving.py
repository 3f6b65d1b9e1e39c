"""Moving and removing a note or a folder. A folder goes in one rename, with a record for each note in it."""

import os
import posixpath
from collections.abc import Iterator

from mycelium.journal import notes, paths, reserve, transaction, writing
from mycelium.journal.errors import BadInput, Conflict, MyceliumError
from mycelium.journal.notes import Note
from mycelium.journal.paths import NotePath
from mycelium.journal.store import Store
from mycelium.journal.terms import Terms
from mycelium.journal.transaction import Change, FolderStep, Transaction


def remove(store: Store, typed: str, terms: Terms, *, recursive: bool = False) -> None:
    terms.check()
    path = paths.parse_removable(typed)

    def work(current: Transaction, is_second_try: bool) -> None:
        if notes.is_folder(store, path):
            if not recursive:
                raise MyceliumError(f"{path} is a folder; pass --recursive to remove it with its notes")
            inside = _adopt_folder(current, path, terms, removing=True)
            current.commit([Change("rm", note, details=terms.details()) for note in inside], FolderStep(path, None))
        elif os.path.lexists(store.at(path)):
            note = writing.load_changeable(store, path)
            terms.require(current, "rm", note)
            current.commit([Change("rm", note, details=terms.details())])
        elif not is_second_try:
            raise notes.not_found(store, path)

    reserve.drawn_on(store, lambda again: transaction.run(store, lambda current: work(current, again)))


def move(store: Store, typed_source: str, typed_destination: str, terms: Terms) -> None:
    """Never overwrites. A destination that ends in `/` is the folder to move into."""
    terms.check()
    source = paths.parse_removable(typed_source)
    if typed_destination.endswith("/") or typed_destination == ".":
        # `mv old/ new/` is a rename, as in a shell.
        renames = notes.is_folder(store, source) and not notes.is_folder(store, paths.parse_place(typed_destination))
        typed_destination = typed_destination.rstrip("/") + ("" if renames else "/" + posixpath.basename(source))
    destination = paths.parse_writable(typed_destination)
    terms.screen("the path", destination.encode())
    if source == destination:
        raise MyceliumError(f"{source}: the source and the destination are the same; name another destination")

    def work(current: Transaction) -> None:
        writing.check_room_for(store, destination)
        other = notes.look_alike_of(store, destination)
        if notes.is_folder(store, source):
            _move_folder(current, source, destination, terms)
        else:
            _move_note(current, source, destination, terms)
        writing.hint_at_look_alike(store, destination, None if other == source else other)

    transaction.run(store, work)


def _move_note(current: Transaction, source: NotePath, destination: NotePath, terms: Terms) -> None:
    note = notes.require(current.store, source)
    if notes.is_folder(current.store, destination):
        raise MyceliumError(f"{destination} is a folder; to move the note into it, write {destination}/")
    _require_free(current, destination, terms)
    terms.require(current, "mv", note)
    current.commit([Change("mv", note, destination=destination, details=terms.details())])


def _move_folder(current: Transaction, source: NotePath, destination: NotePath, terms: Terms) -> None:
    if paths.is_within(destination, source):
        raise MyceliumError(f"{source} cannot move into itself; choose a destination outside it")
    if not notes.is_folder(current.store, destination):
        _require_free(current, destination, terms)
    elif os.listdir(current.store.at(destination)):
        raise Conflict({"error": "destination_exists", "op": "mv", "path": destination, "current_version": "folder"})
    changes = [
        Change("mv", note, destination=NotePath(destination + note.path[len(source) :]), details=terms.details())
        for note in _adopt_folder(current, source, terms, removing=False)
    ]
    current.commit(changes, FolderStep(source, destination))


def _require_free(current: Transaction, destination: NotePath, terms: Terms) -> None:
    occupant = notes.load(current.store, destination)
    if occupant.exists:
        raise terms.conflict(current, "mv", occupant, "destination_exists")


def _adopt_folder(current: Transaction, folder: NotePath, terms: Terms, *, removing: bool) -> list[Note]:
    """Every file in the folder, hidden ones too, safely stored and no longer held in memory."""
    if terms.expected_version is not None:
        raise BadInput(f"{folder} is a folder, which has no version; leave out --expected-version")

    def refuse(path: NotePath, reason: str) -> None:
        raise MyceliumError(f"{path} is {reason}, so {folder} was left as it is; move that out first")

    def load(inside: list[NotePath]) -> Iterator[Note]:
        for path in inside:
            yield writing.load_changeable(current.store, path) if removing else notes.load(current.store, path)

    inside = [
        paths.parse_removable(path) for path, _ in notes.walk(current.store, folder, hidden=True, passed_over=refuse)
    ]
    adopted: list[Note] = []
    for batch in notes.in_batches(note for note in load(inside) if note.exists):
        current.adopt(batch)
        adopted += [note._replace(content=b"") for note in batch]
    return adopted
