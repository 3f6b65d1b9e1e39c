"""Turning a survey into a commit, after checking it for credentials."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from mycelium.journal import disk, entries, logindex, logunion, notes, past, secrets, text, versions
from mycelium.journal.entries import Entry
from mycelium.journal.errors import MyceliumError, Refused
from mycelium.journal.logindex import LogView
from mycelium.journal.notes import ABSENT
from mycelium.journal.paths import NotePath
from mycelium.journal.store import Store
from mycelium.sync import rules
from mycelium.sync.repository import blob_id
from mycelium.sync.rules import CONFLICT_OF
from mycelium.sync.state import State
from mycelium.sync.survey import Survey


class Leaving(NamedTuple):
    path: str
    content: bytes | None  # None for a removal
    entries: int = 0  # how many are new, in a log file


def leaving(store: Store, state: State, found: Survey, read: Callable[[str], bytes]) -> Iterator[Leaving]:
    """Each file as the remote should hold it. A file that turns out to have nothing new gets its stamp in `state`."""

    def on_remote(path: str) -> bytes:
        return read(state.base[path]) if path in state.base else b""

    for path, version in found.versions.items():
        if version == ABSENT:
            yield Leaving(path, None)
        elif (content := _content(store, path, version)) is not None:
            _screen_note(store, path, content, on_remote)
            yield Leaving(path, content)
    for file, size in sorted(found.logs.items()):
        ours = b""
        with suppress(FileNotFoundError):
            ours = disk.read(store.at(file))[:size]
        if blob_id(ours) != state.base.get(file):
            theirs = on_remote(file)
            added = logunion.additions(theirs, ours)
            added.new[:] = [entry for entry in added.new if not rules.stays_home(entry, state.private)]
            if added:
                _screen_log(file, added.new, ours)
                if hint := rules.marker_hint(file, ours):
                    store.notify(hint)
                yield Leaving(file, added.applied_to(theirs), len(added.new) + len(added.reworded))
                continue
        state.stamps[file] = found.stamps[file]


def _content(store: Store, path: NotePath, version: str) -> bytes | None:
    """A note as it was surveyed. Agents have been free to write since, but what they replace is stored."""
    with suppress(MyceliumError):
        if (note := notes.load(store, path)).version == version:
            return note.content
    return versions.get_exact(store, version)


def _screen_note(store: Store, path: NotePath, content: bytes, on_remote: Callable[[str], bytes]) -> None:
    whole = path.encode() + b"\n" + content
    if not secrets.find_new(whole):
        return
    vouching = logindex.consult(store, lambda log: _vouching(log, path))
    allowed = [on_remote(path)]
    for entry in vouching:
        if origin := entry.source or entry.text(CONFLICT_OF):
            allowed.append(on_remote(origin))
        if "allow_secret" in entry.fields:
            version = entry.text("version")
            is_this = version == notes.version_of(content)
            allowed += [entry.path.encode(), content if is_this else versions.get(store, version) or b""]
    if secret := secrets.find_new(whole, b"\n".join(allowed)):
        line = secret.line - 1
        where = f"line {line} of {path}" if line else f"the name of {secrets.blank(path.encode()).decode()}"
        raise Refused(
            f"{where} holds {secret.kind}, so nothing was sent; take it out, "
            "or write the note again with --allow-secret to share it"
        )


def _vouching(log: LogView, path: str) -> list[Entry]:
    """The changes that made a note, and for a conflict's sibling those that made the note which it came from."""
    trail = [entry for entry in past.trail(log, path) if entry.topic == entries.CHANGE]
    origins = {entry.text(CONFLICT_OF) for entry in trail} - {""}
    return trail + [entry for origin in origins for entry in past.trail(log, origin)]


def _screen_log(file: str, new: list[Entry], whole_file: bytes) -> None:
    if not next(secrets.find(b"\n".join(entry.raw for entry in new)), None):
        return
    for entry in new:
        if "allow_secret" not in entry.fields and (secret := next(secrets.find(entry.raw), None)):
            line = whole_file.count(b"\n", 0, max(whole_file.find(entry.raw), 0)) + 1
            raise Refused(
                f"line {line} of {text.one_line(file)} holds {secret.kind}, so nothing was sent; "
                "erase it with `mycelium forget --text --yes`"
            )
