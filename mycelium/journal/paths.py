"""Path rules, with no disk involved. A path is parsed once; only its canonical form is used or logged."""

import os
import posixpath
from typing import NewType

from mycelium.journal import limits
from mycelium.journal.errors import BadInput, Refused
from mycelium.journal.text import clip, nfc

NotePath = NewType("NotePath", str)
ROOT = NotePath("")
CONVENTIONS = NotePath("MYCELIUM_MEMORY.md")
TRANSCRIPTS, PEERS = "sessions/", "peers/"  # captured conversations, and the memory of other agents
_LONGEST_CHARS = 4096  # no system opens a longer path


def canonical(typed: str) -> NotePath | None:
    """The cleaned form of a relative path, or None if it leaves the journal."""
    clean = posixpath.normpath(typed)
    if clean.startswith(("/", "../")) or clean == ".." or "\0" in clean:
        return None
    return ROOT if clean == "." else NotePath(clean)


def parse_place(typed: str) -> NotePath:
    """A note, a folder or the journal itself."""
    if not isinstance(typed, str):
        raise BadInput(f"a note's path is a str, relative to the journal, not a {type(typed).__name__}")
    path = canonical(typed)
    if path is None:
        shown = clip(typed, 300)
        raise BadInput(f"{shown}: a path must be relative to the journal and stay inside it, as in notes/db.md")
    if len(path) > _LONGEST_CHARS:
        raise BadInput(f"the path is too long: {clip(typed, 80)}; name a note, as in notes/db.md")
    if not path.isascii():
        try:
            os.fsencode(path)
        except UnicodeEncodeError:
            raise BadInput(f"the path {clip(typed, 80)!r} is not valid UTF-8") from None
    return path


def parse(typed: str) -> NotePath:
    """A note or a folder."""
    path = parse_place(typed)
    if path == ROOT:
        raise BadInput("the path is empty; name a note, as in notes/db.md")
    return path


def parse_removable(typed: str) -> NotePath:
    """A note or folder that may be moved or removed. Names that we would not create can still be cleared away."""
    path = parse(typed)
    if is_reserved(path):
        raise Refused(f"{typed}: paths that start with '_' are reserved for the journal itself; choose another name")
    if ".git" in path.lower().split("/"):
        raise Refused(f"{typed}: nothing under .git can be changed; choose another name")
    limits.utf8("the path", path)
    return path


def parse_writable(typed: str) -> NotePath:
    """A path at which a note may be created or changed."""
    path = parse_removable(typed)
    if typed.endswith(("/", "/.")):
        raise BadInput(f"{typed}: that names a folder; add a file name")
    if is_hidden(path):
        raise Refused(f"{typed}: names that start with '.' are hidden from ls, grep and search; choose another name")
    if any(char < " " or "\x7f" <= char <= "\x9f" or char in "\u2028\u2029" for char in path):
        raise BadInput(f"{typed!r}: a path cannot hold control characters; choose another name")
    encoded = path.encode()
    if len(encoded) > limits.PATH_BYTES or max(map(len, encoded.split(b"/"))) > limits.NAME_BYTES:
        raise BadInput(f"the path is too long: at most {limits.NAME_BYTES} bytes a name, {limits.PATH_BYTES} in all")
    return path


def is_reserved(path: str) -> bool:
    return path.startswith("_")


def is_hidden(path: str) -> bool:
    return path.startswith(".") or "/." in path


def is_editor_litter(path: str) -> bool:
    """Backup, swap and probe files, which come and go while a person saves."""
    name = posixpath.basename(path)
    return (
        name.endswith(("~", ".swp", ".swx", ".swo", ".tmp", ".crswap", "___jb_tmp___", "___jb_old___"))
        or (name.startswith("#") and name.endswith("#"))
        or name == "4913"  # Vim's test of whether the folder is writable
    )


def is_within(path: str, folder: str) -> bool:
    return folder == ROOT or path == folder or path.startswith(folder + "/")


def join(folder: str, name: str) -> NotePath:
    return NotePath(f"{folder}/{name}" if folder else name)


def lineage(path: str) -> list[NotePath]:
    """`a/b/c` gives `a`, `a/b` and `a/b/c`."""
    parts = path.split("/")
    return [NotePath("/".join(parts[: depth + 1])) for depth in range(len(parts))] if path else []


def look_alike(name: str) -> str:
    """Equal for names that differ only by case or Unicode form."""
    return nfc(name).casefold()
