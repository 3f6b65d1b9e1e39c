"""Listing notes by folder or by pattern."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mycelium.journal import disk, limits, notes, paths, text
from mycelium.journal.store import Store, silent

_TITLE_BYTES = 4096
_TITLE_CHARS = 80
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class Listing(NamedTuple):
    """Sorted paths; a folder's ends in `/`."""

    paths: list[str]
    left_out: int = 0


class Details(NamedTuple):
    path: str
    size: int  # bytes; for a folder, the notes in it
    modified: int  # nanoseconds since 1970
    title: str


def ls(store: Store, typed: str, *, recursive: bool, limit: int) -> Listing:
    """A folder's content, or what matches a pattern. Recursive listings hold only files."""
    place = paths.parse_place(typed)
    if notes.is_folder(store, place):
        return _listing(_files(store, place) if recursive else _entries(store, place, 1), limit)
    if not place:
        return _listing([], limit)
    exact = [place] if notes.is_there(store, place) and not paths.is_hidden(place) else []
    if exact and not recursive:
        return _listing(exact, limit)
    return _listing({*exact, *_matching(store, place, deep=recursive or "**" in place)}, limit)


def glob(store: Store, pattern: str, limit: int) -> Listing:
    return _listing(_matching(store, paths.parse_place(pattern), deep=True), limit)


def _matching(store: Store, pattern: str, *, deep: bool) -> list[str]:
    from mycelium.search import globs

    matches = globs.matcher(pattern)
    start = globs.fixed_folder(pattern)
    if not start.isascii() or not os.path.isdir(store.resolve(start)):  # it may be on disk in another Unicode form
        start = ""
    if paths.is_hidden(start):
        return []
    starts = [start]
    if paths.is_reserved(pattern) and "/" in pattern and not start:
        starts = [name for name in disk.names_in(store.root) if paths.is_reserved(name)]
    found: list[str] = []
    for top in starts:
        depth = pattern.count("/") + 1 - len(paths.lineage(top))
        found += _files(store, top) if deep else _entries(store, top, depth)
    return [path for path in found if matches(path.removesuffix("/"))]


def _files(store: Store, folder: str) -> list[str]:
    def passed_over(path: str, reason: str) -> None:
        store.notify(f"passed over {path}: {reason}")

    return [path for path, _ in notes.walk(store, folder, passed_over=passed_over)]


def _entries(store: Store, folder: str, depth: int) -> Iterator[str]:
    """The files and folders exactly this many levels down."""
    for entry in notes.children(store, folder):
        path = paths.join(folder, entry.name)
        if entry.is_dir(follow_symlinks=False):
            yield from _entries(store, path, depth - 1) if depth > 1 else [path + "/"]
        elif depth == 1 and entry.is_file(follow_symlinks=False):
            yield path
        elif depth == 1:
            store.notify(f"passed over {path}: {notes.why_passed_over(entry)}")


def _listing(found: Iterable[str], limit: int) -> Listing:
    limits.check_count(limit)
    ordered = sorted(found)
    return Listing(ordered[:limit], max(0, len(ordered) - limit))


def details(store: Store, path: str) -> Details:
    if path.endswith("/"):
        inside = [entry for _, entry in notes.walk(store, path[:-1], passed_over=silent)]
        times = [found.st_mtime_ns for entry in inside if (found := disk.lstat(entry.path))]
        folder = disk.lstat(store.at(path))
        return Details(path, len(inside), max(times, default=folder.st_mtime_ns if folder else 0), "")
    try:
        found, opening = head(store, path, _TITLE_BYTES)
    except (FileNotFoundError, PermissionError) as error:
        return Details(path, 0, 0, f"({error.strerror})")
    body = text.decode(opening)
    return Details(path, found.st_size, found.st_mtime_ns, "(not UTF-8 text)" if body is None else title_of(body))


def head(store: Store, path: str, most_bytes: int) -> tuple[os.stat_result, bytes]:
    """A file's first bytes, ending on a whole character."""
    with disk.opened(store.at(path)) as descriptor:
        found, opening = os.fstat(descriptor), os.read(descriptor, most_bytes)
    if found.st_size > len(opening):
        opening = opening[:-4] + opening[-4:].rstrip(_CONTINUATION_BYTES)[:-1]
    return found, opening


def title_of(body: str) -> str:
    """The `title` in a note's front matter, or else its first line of text."""
    lines = [line.strip() for line in body[:_TITLE_BYTES].split("\n")]
    if lines[0] == "---" and "---" in lines[1:]:
        end = lines.index("---", 1)
        named = [line[6:].strip(" \t\"'") for line in lines[1:end] if line.startswith("title:")]
        lines = named + lines[end + 1 :]
    return text.summary(next(filter(None, (line.lstrip("# ") for line in lines)), ""), _TITLE_CHARS)
