"""A disk that promises no more than POSIX does, kept in step with the calls that the real code makes.

Until a file is synced, its new bytes may be lost, torn or zeroed; a failed sync loses them for good. Until a folder is
synced, each change to its names may be lost, whatever became of the others. A rename is atomic, and is safe once both
its folders are synced; one into or out of staging waits only for its other folder.
"""

import itertools
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tests.proofs.interposing import Call
from tests.proofs.scenarios import MOUNT
from tests.proofs.trees import Tree

_STAGING = f"{MOUNT}/_tx/staging"
_PLAN = f"{MOUNT}/_tx/rewrite.json"
_ALL_SUBSETS_UP_TO = 7


@dataclass(eq=False)
class File:
    data: bytes = b""
    safe: bytes = b""
    dirty: list[slice] = field(default_factory=list)

    def put(self, offset: int, new: bytes) -> None:
        self.data = self.data[:offset] + new + self.data[offset + len(new) :]
        self.dirty.append(slice(offset, offset + len(new)))

    def flushed(self) -> bytes:
        result = bytearray(self.safe[: len(self.data)].ljust(len(self.data), b"\0"))
        for part in self.dirty:
            result[part] = self.data[part]
        return bytes(result)

    def damaged(self) -> list[bytes]:
        whole, kept = self.flushed(), len(self.safe)
        torn = whole[: (kept + len(whole)) // 2]
        return list({self.safe, torn, whole[:-1] if len(whole) > kept else whole, self.safe.ljust(len(whole), b"\0")})


@dataclass(eq=False)
class Folder:
    at_start: dict[str, "File | Folder"] = field(default_factory=dict)
    now: dict[str, "File | Folder"] = field(default_factory=dict)


@dataclass(eq=False)
class Naming:
    """Names that change together, and the folders that have not been synced since."""

    changes: list[tuple[Folder, str, File | Folder | None]]
    unsynced: set[Folder]
    is_scratch: bool  # all within staging


class Disk:
    """`states` gathers all that a power cut could have left so far. Syncs of the kind `without` do nothing.

    Recovery empties staging unread, so what is in it is left out, except where `forget` relies on it: `erasing`.
    """

    def __init__(self, stage: Path, start: Tree, without: str = "", *, erasing: bool = False) -> None:
        self._prefix, self._without, self._erasing = f"{stage}/", without, erasing
        self._root = Folder()
        self._namings: list[Naming] = []
        self._files: list[File] = []
        self._offsets: dict[str, int | None] = {}
        self.syncs: set[str] = set()
        self.states: list[Tree] = []
        for path, content in sorted(start.items()):
            folder, name = self._place(path)
            folder.now[name] = folder.at_start[name] = Folder() if content is None else self._file(content)

    def done(self, call: Call, result: Any) -> None:
        path = f"{call.path}/".removeprefix(self._prefix).removesuffix("/")
        if path.startswith("/") or "/_local/.index" in path:
            return
        node = self._find(path)
        if call.name == "fsync":
            self._sync(path, node)
        elif call.name in ("create", "mkdir") and node is None:
            node = Folder() if call.name == "mkdir" else self._file(b"")
            self._name({path: node})
        elif call.name in ("unlink", "rmdir"):
            self._name({path: None})
        elif call.name == "rename":
            self._name({path: None, call.arguments[0].removeprefix(self._prefix): node})
        if call.name in ("create", "open"):
            self._offsets[path] = None if call.arguments[0] & os.O_APPEND else 0
        elif isinstance(node, File):
            self._change_bytes(path, node, call, result)

    def failed(self, call: Call) -> None:
        if call.name == "fsync" and isinstance(file := self._find(call.path.removeprefix(self._prefix)), File):
            self.states += self.after_a_cut()
            file.dirty.clear()

    def _change_bytes(self, path: str, file: File, call: Call, written: Any) -> None:
        if call.name == "write":
            offset = self._offsets[path]
            file.put(len(file.data) if offset is None else offset, bytes(call.arguments[0][:written]))
            self._offsets[path] = None if offset is None else offset + written
        elif call.name == "pwrite":
            file.put(call.arguments[1], bytes(call.arguments[0][:written]))
        elif call.name == "ftruncate":
            file.data = file.data[: call.arguments[0]]

    def _sync(self, path: str, node: File | Folder | None) -> None:
        # Between syncs the possible states only grow in number, so the moment before each covers all others.
        self.states += self.after_a_cut()
        name = sync_name(path, node)
        self.syncs.add(name)
        if name == self._without:
            return
        if isinstance(node, File):
            node.safe, node.dirty = node.flushed(), []
        for naming in self._namings:
            naming.unsynced.discard(node)

    def _file(self, content: bytes) -> File:
        self._files.append(File(content, content))
        return self._files[-1]

    def _find(self, path: str) -> File | Folder | None:
        folder, name = self._place(path)
        return folder.now.get(name) if name else folder

    def _place(self, path: str) -> tuple[Folder, str]:
        *above, name = path.split("/")
        folder: Any = self._root
        for step in above:
            folder = folder.now.get(step, Folder())
        return folder, name

    def _name(self, nodes: dict[str, File | Folder | None]) -> None:
        changes = {path: (*self._place(path), node) for path, node in nodes.items()}
        for folder, name, node in changes.values():
            if node is None:
                del folder.now[name]
            else:
                folder.now[name] = node
        outside = {folder for path, (folder, _, _) in changes.items() if not path.startswith(f"{_STAGING}/")}
        every = {folder for folder, _, _ in changes.values()}
        self._namings.append(Naming(list(changes.values()), outside or every, is_scratch=not outside))

    def after_a_cut(self, *, at_the_end: bool = False) -> Iterator[Tree]:
        unsure = [one for one in self._namings if one.unsynced and (self._erasing or not one.is_scratch)]
        whole = {file: file.flushed() for file in self._files}
        damage = [{file: bad} for file in self._files if file.safe != whole[file] for bad in file.damaged()]
        layouts = {}
        for lost in _subsets(unsure):
            layout = self._layout(lost)
            if _PLAN not in layout and not (self._erasing and at_the_end):
                layout = {path: node for path, node in layout.items() if not path.startswith(f"{_STAGING}/")}
            layouts[frozenset(layout.items())] = layout
        for layout in layouts.values():
            present = set(layout.values())
            for contents in [whole, *(whole | one for one in damage if one.keys() <= present)]:
                yield {path: contents.get(node) for path, node in layout.items()}

    def as_running(self) -> Tree:
        """What programs see while the power stays on."""
        return {path: getattr(node, "data", None) for path, node in self._layout(()).items()}

    def _layout(self, lost: tuple[Naming, ...]) -> dict[str, Any]:
        changed: dict[Folder, dict[str, File | Folder | None]] = {}
        for naming in self._namings:
            for folder, name, node in naming.changes if naming not in lost else ():
                changed.setdefault(folder, {})[name] = node
        layout, waiting = {}, [("", self._root)]
        while waiting:
            prefix, folder = waiting.pop()
            for name, node in (folder.at_start | changed.get(folder, {})).items():
                if node is not None:
                    layout[prefix + name] = node
                if isinstance(node, Folder):
                    waiting.append((f"{prefix}{name}/", node))
        return layout


def _subsets(unsure: list[Naming]) -> Iterator[tuple[Naming, ...]]:
    """All of them; of many changes, those that lose or keep at most two."""
    count = len(unsure)
    sizes = range(count + 1) if count <= _ALL_SUBSETS_UP_TO else (0, 1, 2, count - 2, count - 1, count)
    return itertools.chain.from_iterable(itertools.combinations(unsure, size) for size in sizes)


def sync_name(path: str, node: File | Folder | None) -> str:
    """Which function asked for a sync, and of what: `transaction.commit: a folder of notes`."""
    frame: Any = sys._getframe()
    while not re.fullmatch(r"mycelium\.(?!journal\.disk).*", frame.f_globals["__name__"]):
        frame = frame.f_back
    return f"{frame.f_globals['__name__'].rpartition('.')[2]}.{frame.f_code.co_name}: {_describe(path, node)}"


def _describe(path: str, node: File | Folder | None) -> str:
    if not f"{path}/".startswith(f"{MOUNT}/"):
        return "a folder above the journal"
    inside = path.removeprefix(MOUNT).lstrip("/")
    if inside.startswith("_tx/staging/") and isinstance(node, File):
        return {b"{": "a staged record", b"\x1f": "a staged version"}.get(node.data[:1], "a staged file")
    if inside.startswith("_activity"):
        return "a log file" if isinstance(node, File) else "a folder of the log"
    return inside if inside.startswith("_") else "the journal or a folder of notes"
