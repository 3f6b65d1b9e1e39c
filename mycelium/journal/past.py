"""A note's past: its entries across renames, and its earlier versions."""

import heapq
import os
from collections.abc import Iterator
from itertools import dropwhile, takewhile

from mycelium.journal import entries, logindex, notes, text, versions
from mycelium.journal.entries import Entry
from mycelium.journal.errors import BadInput, NotFound
from mycelium.journal.logindex import LogView
from mycelium.journal.notes import ABSENT, Note
from mycelium.journal.store import SYNC, Store

Place = tuple[int, str, int]


def place(entry: Entry) -> Place:
    """Where an entry stands in the log's order."""
    return entry.moment, entry.file, entry.line


def changes(store: Store) -> list[Entry]:
    """Every logged change of every note, oldest first."""
    return logindex.consult(store, lambda log: list(log.entries([entries.CHANGE])))[::-1]


def trail(log: LogView, path: str) -> Iterator[Entry]:
    """Newest first, all that happened at a path, to its notes before they moved there and to one that moved away."""
    onward = _onward(log, path)
    yield from onward
    queue: list[tuple[int, int, int, Entry, str, Iterator[Entry]]] = []
    followed = {path}
    shown = set(map(place, onward))

    def advance(name: str, rest: Iterator[Entry]) -> None:
        if entry := next(rest, None):
            heapq.heappush(queue, (-entry.moment, -entry.line, id(rest), entry, name, rest))

    advance(path, log.naming(path))
    while queue:
        *_, entry, name, rest = heapq.heappop(queue)
        if place(entry) not in shown:
            shown.add(place(entry))
            yield entry
        if _arrives(entry, name) and entry.source not in followed:
            followed.add(entry.source)
            advance(entry.source, _before(log, entry.source, entry))
        advance(name, rest)


def last_change_onward(log: LogView, path: str) -> Entry | None:
    """The last change to the note that was at this path, wherever it has moved since."""
    return next((entry for entry in trail(log, path) if entry.topic == entries.CHANGE), None)


def _onward(log: LogView, path: str) -> list[Entry]:
    """What happened to a note after it last left this path."""
    found: list[Entry] = []
    move = log.last_change(path)
    while move and move.op == "mv" and move.source == path and move.path != path:
        path, later, move = move.path, _after(log, move.path, move), None
        for entry in reversed(later):
            found.append(entry)
            if entry.topic == entries.CHANGE and entry.version_at(path) == ABSENT:
                move = entry
                break
    return found[::-1]


def _arrives(entry: Entry, path: str) -> bool:
    return entry.op == "mv" and entry.topic == entries.CHANGE and entry.path == path and bool(entry.source)


def _before(log: LogView, path: str, move: Entry) -> Iterator[Entry]:
    return dropwhile(lambda entry: place(entry) >= place(move), log.naming(path))


def _after(log: LogView, path: str, move: Entry) -> list[Entry]:
    return list(takewhile(lambda entry: place(entry) > place(move), log.naming(path)))


def versions_in(entry: Entry) -> list[str]:
    """The versions that a change names, the newer first."""
    found = (entry.text("version"), entry.text("prior_version")) if entry.topic == entries.CHANGE else ()
    return [version for version in found if version and version != ABSENT]


def previous(store: Store, note: Note) -> Note:
    """The last content that this note had other than its present one."""

    def walk(log: LogView) -> Iterator[tuple[Entry, str]]:
        name: str = note.path
        rest = log.naming(name)
        while entry := next(rest, None):
            yield from ((entry, version) for version in versions_in(entry) if version != note.version)
            if _arrives(entry, name):
                name, rest = entry.source, _before(log, entry.source, entry)

    def is_blanked_to_present(version: str) -> bool:
        return note.exists and bool(versions.stand_in(store, version)) and versions.get(store, version) == note.content

    def find(log: LogView) -> str | None:
        latest = next((version for _, version in walk(log) if not is_blanked_to_present(version)), None)
        if latest and versions.get(store, latest) is None and os.path.isdir(store.at(SYNC)):
            # A sync logs steps that were never here. What it replaced is the last version that was.
            made = (version for entry, version in walk(log) if version == entry.text("version"))
            return next((version for version in made if versions.get(store, version) is not None), latest)
        return latest

    version = logindex.consult(store, find)
    if version is None:
        if not note.exists:
            raise notes.not_found(store, note.path)
        raise NotFound(f"{note.path} has no earlier version; to take it away, use `rm`")
    return _load(store, note, version)


def named(store: Store, note: Note, wanted: str) -> Note:
    """One of this note's versions, by its hash or the start of it."""
    digits = wanted.lower().removeprefix("sha256:")
    if not digits or digits.strip("0123456789abcdef"):
        raise BadInput(f"{text.clip(wanted, 80)!r} is not a version; take one from `mycelium history {note.path}`")
    prefix = "sha256:" + digits
    if prefix == note.version:
        return note
    known = logindex.consult(store, lambda log: {one for entry in trail(log, note.path) for one in versions_in(entry)})
    found = sorted(version for version in (known | {note.version}) - {ABSENT} if version.startswith(prefix))
    if not found:
        raise NotFound(f"{note.path} has no version {text.clip(digits, 64)}; see `mycelium history {note.path}`")
    if len(found) > 1:
        choices = ", ".join(map(notes.short, found[:8]))
        raise BadInput(f"version {digits} of {note.path} is ambiguous ({choices}); give more digits")
    return note if found[0] == note.version else _load(store, note, found[0])


def _load(store: Store, note: Note, version: str) -> Note:
    content = versions.get(store, version)
    if content is None:
        raise NotFound(
            f"version {notes.short(version)} of {note.path} is not stored on this machine (written by the Go tool "
            f"or elsewhere, pruned, forgotten or damaged); pick another from `mycelium history {note.path}`"
        )
    return Note(note.path, version, content)
