"""The git checkout around a folder, read from its files: starting git would cost more than a whole command."""

import os
from collections.abc import Iterator


def upward(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def root_of(folder: str) -> str | None:
    return next((above for above in upward(folder) if os.path.lexists(f"{above}/.git")), None)


def git_folder(root: str) -> str:
    """A checkout's own git folder. In a linked worktree or a submodule, `.git` is a file that names it."""
    pointer = _line(f"{root}/.git")
    return os.path.realpath(os.path.join(root, pointer.removeprefix("gitdir: ") or ".git"))


def common_git_folder(root: str) -> str:
    """The git folder that all worktrees of a repository share."""
    own = git_folder(root)
    return os.path.realpath(os.path.join(own, _line(f"{own}/commondir")))


def in_main_checkout(folder: str) -> str:
    """The folder itself or, in a linked worktree, the same place in the main checkout."""
    root = root_of(folder)
    if root is None or os.path.isdir(f"{root}/.git"):
        return folder
    own, common = git_folder(root), common_git_folder(root)
    # Anyone can write a `.git` file. Only git, run in the repository itself, links back to it.
    links_back = os.path.realpath(os.path.join(own, _line(f"{own}/gitdir"))) == f"{root}/.git"
    if links_back and os.path.dirname(own) == f"{common}/worktrees" and os.path.basename(common) == ".git":
        return os.path.dirname(common) + folder[len(root) :]
    return folder


def _line(path: str) -> str:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.readline(8192).rstrip(b"\r\n"))
