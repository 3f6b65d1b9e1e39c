"""A folder as a value, so that the states that crashes leave can be compared, counted and set up again."""

import os
import shutil
from pathlib import Path

Tree = dict[str, bytes | None]  # by relative path; None is a folder

_CACHE = "/_local/.index"
_MTIME = 1_700_000_000


def capture(folder: Path) -> Tree:
    """Everything but the index, which no answer depends on."""
    tree: Tree = {}
    waiting = [""]
    while waiting:
        prefix = waiting.pop()
        for entry in list(os.scandir(f"{folder}/{prefix}")):
            if entry.path.endswith(_CACHE):
                continue
            if entry.is_dir():
                tree[prefix + entry.name] = None
                waiting.append(f"{prefix}{entry.name}/")
            else:
                with open(entry.path, "rb") as file:
                    tree[prefix + entry.name] = file.read()
    return tree


def plant(tree: Tree, folder: Path) -> None:
    """Make the folder hold this tree and nothing else. Only what differs is touched, as sweeps do it often."""
    folder.mkdir(exist_ok=True)
    present = capture(folder)
    for path, content in sorted(present.items(), reverse=True):
        if path not in tree or tree[path] != content:
            (shutil.rmtree if content is None else os.unlink)(f"{folder}/{path}")
        elif os.path.isdir(f"{folder}/{path}{_CACHE}"):
            shutil.rmtree(f"{folder}/{path}{_CACHE}")
    for path, content in sorted(tree.items()):
        if content is None:
            if present.get(path, b"") is not None:
                os.mkdir(f"{folder}/{path}")
        elif present.get(path) != content:
            with open(f"{folder}/{path}", "wb") as file:
                file.write(content)
        # Recovery knows an unreadable record by its time, which a real crash would keep.
        if "/_tx/" in path:
            os.utime(f"{folder}/{path}", (_MTIME, _MTIME))


def notes_in(tree: Tree, prefix: str = "") -> dict[str, bytes]:
    inside = {path[len(prefix) :]: content for path, content in tree.items() if path.startswith(prefix)}
    return {path: content for path, content in inside.items() if content is not None and path[0] not in "_."}
