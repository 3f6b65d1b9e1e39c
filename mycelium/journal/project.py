"""Creating or approving a project's journal, and keeping it out of the project's repository."""

import os

from mycelium.journal import checkout, disk, locate, paths, userconfig
from mycelium.journal.errors import Refused, StorageError
from mycelium.journal.identity import Identity
from mycelium.journal.locate import APPROVAL_KEY, APPROVAL_TOKEN, PROJECT_JOURNAL, Location
from mycelium.journal.lock import locked
from mycelium.journal.store import Notify, Store

_EXCLUDED = f"**/{PROJECT_JOURNAL}/".encode()


def home_for(folder: str) -> str:
    """The folder whose journal `init` means: one in the same checkout that has a journal already, else this one."""
    folder = checkout.in_main_checkout(os.path.realpath(folder))
    nearest = next(locate.project_journals(folder), None)
    root = checkout.root_of(folder)
    is_ours = nearest and root and checkout.root_of(locate.project_of(nearest)) == root
    return locate.project_of(nearest) if nearest and is_ours else folder


def approve(folder: str) -> str:
    """Create the folder's journal if need be, and record that this user trusts it. Returns its path."""
    journal = os.path.join(checkout.in_main_checkout(os.path.realpath(folder)), PROJECT_JOURNAL)
    if os.path.realpath(f"{journal}/.git") != f"{journal}/.git":
        raise Refused(f"{journal} leads elsewhere through a symlink; remove the link, or set MYCELIUM_MOUNT instead")
    with locked(Store(journal, Identity("", ""))):  # two sessions may start at once
        _make_repository(journal)
        keep_out_of_git(journal)
        if not locate.is_approved(journal):
            token = os.urandom(16).hex()
            disk.replace(f"{journal}/{APPROVAL_TOKEN}", token.encode())
            userconfig.put(journal, APPROVAL_KEY, token)
    return journal


def for_session(folder: str, install_scope: str, notify: Notify) -> Location:
    """The journal for a Pi session, by how the extension was installed: `user`, `project` or `temporary`."""
    found = locate.find(folder)
    if found.scope == "mount":
        return found
    # A journal in the home folder would take the global one's place for every project below it.
    holds_home = paths.is_within(os.path.realpath(os.path.expanduser("~")), os.path.realpath(folder).rstrip("/"))
    needs_one = found.scope == "global" and not found.passed_over and not holds_home
    try:
        if install_scope == "project" or (install_scope == "temporary" and needs_one):
            return Location(approve(home_for(folder)), "project")
        if found.scope == "project":
            keep_out_of_git(found.path)  # the project may have become a repository since
    except (Refused, OSError) as error:
        cause = StorageError.of(error) if isinstance(error, OSError) else error
        notify(f"could not set up this project's journal ({cause}); using {found.path}")
    return found


def _make_repository(journal: str) -> None:
    """An empty repository, made without git. `git clean` spares it, and `rg` in it skips the project's ignores."""
    for folder in ("objects", "refs"):
        os.makedirs(f"{journal}/.git/{folder}", exist_ok=True)
    if not os.path.exists(f"{journal}/.git/HEAD"):
        disk.replace(f"{journal}/.git/HEAD", b"ref: refs/heads/main\n")


def keep_out_of_git(journal: str) -> None:
    """The exclude file outlasts `git clean`; the `.gitignore` covers a project that is no repository yet."""
    ignore_file = f"{os.path.dirname(journal)}/.gitignore"
    if not os.path.lexists(ignore_file):
        disk.replace(ignore_file, b"/journal/\n/.gitignore\n", 0o666)
    root = checkout.root_of(locate.project_of(journal))
    if root and os.path.isfile(f"{(common := checkout.common_git_folder(root))}/HEAD"):
        exclude_file = os.path.realpath(f"{common}/info/exclude")
        if not os.path.exists(exclude_file) or _EXCLUDED not in disk.read(exclude_file).splitlines():
            os.makedirs(os.path.dirname(exclude_file), exist_ok=True)
            disk.append_lines(exclude_file, _EXCLUDED + b"\n", [])


def is_tracked(journal: str) -> bool:
    """Whether the project's repository holds files of the journal, which no ignore rule keeps out of a commit."""
    root = checkout.root_of(locate.project_of(journal))
    index = root and f"{checkout.git_folder(root)}/index"
    if not root or not index or not os.path.isfile(index):
        return False
    return os.fsencode(os.path.relpath(journal, root) + "/") in disk.read(os.path.realpath(index))
