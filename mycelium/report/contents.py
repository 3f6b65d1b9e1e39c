"""The changes and notes that a report shows, within budgets that keep the page quick."""

import os
import shlex
from typing import NamedTuple

from mycelium.journal import disk, entries, history, notes, text, versions
from mycelium.journal.entries import Entry
from mycelium.journal.notes import ABSENT
from mycelium.journal.store import Store, silent
from mycelium.search import listing

MOST_CHANGES, MOST_NOTES = 200, 200
_DIFF_CHARS = 3000
_NOTE_BYTES, _ALL_NOTES_BYTES = 24_000, 600_000


class Change(NamedTuple):
    entry: Entry
    diff: list[str]
    remedy: str = ""  # what the command does
    command: str = ""


class ShownNote(NamedTuple):
    path: str
    modified: int
    size: int
    title: str
    body: str | None  # None if it is not text
    is_cut: bool


def change(store: Store, entry: Entry) -> Change:
    diff = history.patch(store, entry, _DIFF_CHARS).split("\n")[:-1]
    if entry.topic != entries.CHANGE or entry.op == "forget":
        return Change(entry, diff)
    if entry.op == "mv":
        return Change(entry, diff, "Move it back", command(store, "mv", entry.path, entry.source))
    choices = (
        ("Go back to before this", entry.text("prior_version")),
        ("Bring back this version", entry.text("version")),
    )
    for remedy, version in choices:
        if version != ABSENT and versions.get(store, version) is not None:
            return Change(
                entry, diff, remedy, f"{command(store, 'restore', entry.path)} --version {notes.short(version)}"
            )
    return Change(entry, diff)


def command(store: Store, name: str, *paths: str) -> str:
    """A command to paste into any shell, in any folder."""
    typed = ["./" + path if path.startswith("-") else path for path in paths]
    return f"MYCELIUM_MOUNT={typed_root(store)} mycelium {name} {' '.join(map(_quoted, typed))}".rstrip()


def typed_root(store: Store) -> str:
    below_home = store.root.removeprefix(os.path.expanduser("~/"))
    return _quoted(store.root) if below_home == store.root else "~/" + _quoted(below_home)


def _quoted(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    # Pasted as they are, control characters would act on the terminal.
    return "$'" + "".join(f"\\x{byte:02x}" for byte in word.encode(errors="surrogateescape")) + "'"


def recent_notes(store: Store, since: int) -> tuple[list[ShownNote], int]:
    """The notes that changed last, and how many there are in all since that time."""
    walked = notes.walk(store, passed_over=silent)
    stats = [(found.st_mtime_ns, path, found.st_size) for path, entry in walked if (found := disk.lstat(entry.path))]
    recent = sorted((stat for stat in stats if stat[0] >= since), reverse=True)
    shown, room = [], _ALL_NOTES_BYTES
    for modified, path, size in recent[:MOST_NOTES]:
        if room > 0:
            body = _opening(store, path)
            shown.append(ShownNote(path, modified, size, listing.title_of(body or ""), body, size > _NOTE_BYTES))
            room -= min(size, _NOTE_BYTES)
    return shown, len(recent)


def _opening(store: Store, path: str) -> str | None:
    try:
        head = listing.head(store, path, _NOTE_BYTES)[1]
    except (FileNotFoundError, PermissionError):
        return None
    return None if (body := text.decode(head)) is None else text.escape_controls(body)
