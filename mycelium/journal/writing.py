"""The changes that set a note's content: write, append, edit and restore."""

import os
from typing import NamedTuple

from mycelium.journal import editing, limits, notes, paths, text, transaction, versions
from mycelium.journal.errors import BadInput, MyceliumError, Refused
from mycelium.journal.notes import Note
from mycelium.journal.paths import NotePath
from mycelium.journal.store import Store
from mycelium.journal.terms import Terms
from mycelium.journal.transaction import Change, Transaction

_FEW_LINES = 3


class Written(NamedTuple):
    """The note's new version. After a merge it holds more than the caller sent."""

    version: str
    merged: bool = False


def write(
    store: Store, typed: str, content: bytes, terms: Terms, *, merge: bool = False, allow_empty: bool = False
) -> Written:
    if merge and terms.expected_version is None:
        raise BadInput("--merge needs --expected-version, the version that your text started from")
    path = _check(typed, terms, len(content))

    def work(current: Transaction) -> Written:
        note = load_changeable(store, path)
        merged = not terms.are_met_by(note)
        if merged and not merge:
            raise terms.conflict(current, "write", note)
        if note.content and not content and not allow_empty:
            raise Refused(f"the input is empty and would erase {path}; pipe the text in, or pass --allow-empty")
        terms.screen("the content", content, note.content)
        result = _merge(current, note, content, terms) if merged else content
        version = _commit(current, "write", note, result, terms, merged=merged or None)
        if merged and result != content:
            store.notify(f"{path} now also holds another's change; read it again before you rewrite it")
        elif terms.expected_version is None and not allow_empty and _drops_most(note.content, content):
            lost = text.count(note.content.count(b"\n"), "line")
            store.notify(f"that replaced the {lost} of {path}; if you meant to add to them, `restore` and `append`")
        return Written(version, merged)

    return transaction.run(store, work)


def _drops_most(before: bytes, after: bytes) -> bool:
    """As when an agent takes a note for new, or `write` for `append`."""
    return len(after) < len(before) // 2 and before.count(b"\n") >= _FEW_LINES


def _merge(current: Transaction, note: Note, content: bytes, terms: Terms) -> bytes:
    from mycelium.journal import merging

    base = versions.get(current.store, terms.expected_version or "")
    merged = merging.merge(base, note.content, content) if base is not None and note.exists else None
    if merged is None:
        conflict = terms.conflict(current, "write", note)
        conflict.envelope["not_merged"] = _why_not_merged(terms, base, note, content)
        raise conflict
    return merged


def _why_not_merged(terms: Terms, base: bytes | None, note: Note, content: bytes) -> str:
    if not note.exists:
        return "the note was removed"
    if terms.expected_version == notes.ABSENT:
        return "the note was created meanwhile"
    if base is None:
        return "the expected version is not stored here"
    is_text = all(text.decode(side) is not None for side in (base, note.content, content))
    return "the same lines changed" if is_text else "one side is not UTF-8 text"


def append(store: Store, typed: str, addition: bytes, terms: Terms) -> Written:
    path = _check(typed, terms, len(addition))
    if not addition:
        raise Refused(f"the input is empty, so nothing was added; pipe it in: echo 'text' | mycelium append {path}")
    if b"\0" in addition:
        raise BadInput("the input is not UTF-8 text; convert it, or store it whole with `write`")

    def work(current: Transaction) -> Written:
        note = load_changeable(store, path)
        terms.require(current, "append", note)
        terms.screen("the content", addition, note.content)
        content = editing.append_lines(path, note.content, addition)
        version = _commit(current, "write", note, content, terms, via="append")
        if editing.repeats(note.content, addition):
            store.notify(f"the input repeated all of {path}; append takes only new lines (undo: `restore {path}`)")
        return Written(version)

    return transaction.run(store, work)


def edit(store: Store, typed: str, old: str, new: str, terms: Terms) -> Written:
    if not old:
        raise BadInput("--old is empty; give the text to replace, or use `append`")
    limits.utf8("--old", old)
    path = _check(typed, terms, len(limits.utf8("--new", new)))

    def work(current: Transaction) -> Written:
        note = load_changeable(store, path)
        if not note.exists:
            raise notes.not_found(store, path)
        terms.require(current, "edit", note)
        content = editing.replace_once(path, note.content, old, new)
        terms.screen("the edited note", content, note.content)
        return Written(_commit(current, "edit", note, content, terms))

    return transaction.run(store, work)


def restore(store: Store, typed: str, version: str | None, terms: Terms) -> Written:
    """Bring back a version: by default the one before the present, or a deleted note's last."""
    from mycelium.journal import past

    path = _check(typed, terms, 0)

    def work(current: Transaction) -> Written:
        note = load_changeable(store, path)
        terms.require(current, "restore", note)
        current.adopt([note])
        earlier = past.previous(store, note) if version is None else past.named(store, note, version)
        return Written(_commit(current, "write", note, earlier.content, terms, via="restore"))

    return transaction.run(store, work)


def _check(typed: str, terms: Terms, size: int) -> NotePath:
    terms.check()
    path = paths.parse_writable(typed)
    terms.screen("the path", path.encode())
    limits.check_size("the note", size, limits.NOTE_BYTES)
    return path


def load_changeable(store: Store, path: NotePath) -> Note:
    note = notes.load(store, path)
    if note.is_read_only:
        raise Refused(f"{path} is read-only; if it may change, `chmod u+w` it first")
    if not note.exists:
        check_room_for(store, path)
    return note


def check_room_for(store: Store, path: NotePath) -> None:
    for folder in paths.lineage(path)[:-1]:
        if os.path.lexists(store.at(folder)) and not os.path.isdir(store.at(folder)):
            raise MyceliumError(f"{folder} is a note, so it cannot hold {path}; choose another folder")


def hint_at_look_alike(store: Store, path: NotePath, other: NotePath | None) -> None:
    if other:
        store.notify(f"{path} differs from the existing {other} only by case or Unicode form; keep one of them")


def _commit(current: Transaction, op: str, note: Note, content: bytes, terms: Terms, **details: object) -> str:
    store = current.store
    limits.check_size("the note", len(content), limits.NOTE_BYTES)
    other = None if note.exists else notes.look_alike_of(store, note.path)
    (entry,) = current.commit([Change(op, note, content, details=terms.details(**details))])
    hint_at_look_alike(store, note.path, other)
    if text.decode(content) is None:
        store.notify(f"{note.path} is stored as given, but is not UTF-8 text, so grep and search pass over it")
    return entry.text("version")
