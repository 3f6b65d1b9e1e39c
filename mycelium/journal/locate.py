"""Which journal to use. The rule is written here and nowhere else."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from mycelium.journal import checkout, userconfig

PROJECT_JOURNAL = ".pi/pi-mycelium/journal"
# Git never checks a file out into `.git`, so a clone cannot inherit the approval of what stood at its path before.
APPROVAL_TOKEN = ".git/mycelium-approval"
APPROVAL_KEY = "approval"
FOUND_BY_SESSION = "MYCELIUM_FOUND_MOUNT"  # beside MYCELIUM_MOUNT, when the extension set that and the user did not
_REASONS = {
    "mount": "it was named, as by MYCELIUM_MOUNT",
    "project": "it is the nearest project journal that you approved",
    "global": "MYCELIUM_MOUNT is not set, and there is no approved project journal here",
}


class Location(NamedTuple):
    path: str
    scope: str  # mount, project or global
    passed_over: tuple[str, ...] = ()  # nearer project journals that this user has not approved

    @property
    def reason(self) -> str:
        if self.scope == "mount" and os.environ.get(FOUND_BY_SESSION) == self.path:
            return "this Pi session found it: the nearest approved project journal, or else the global one"
        return _REASONS[self.scope]

    def notices(self) -> list[str]:
        return [
            f"passed over the journal {path}, which you have not approved; "
            f"if you trust it, run `mycelium init` in {project_of(path)}"
            for path in self.passed_over
        ]


def find(folder: str = ".", mount: str | None = None) -> Location:
    """The journal for work in a folder. Nothing is created."""
    if mount := mount or os.environ.get("MYCELIUM_MOUNT"):
        return Location(os.path.abspath(os.path.expanduser(mount)), "mount")
    passed_over: list[str] = []
    for journal in project_journals(folder):
        if is_approved(journal):
            return Location(journal, "project", tuple(passed_over))
        passed_over.append(journal)
    return Location(f"{pi_agent_folder()}/extensions/pi-mycelium/journal", "global", tuple(passed_over))


def project_journals(folder: str) -> Iterator[str]:
    """Those that exist at or above a folder, nearest first."""
    for above in checkout.upward(checkout.in_main_checkout(os.path.realpath(folder))):
        if os.path.isdir(journal := os.path.join(above, PROJECT_JOURNAL)):
            yield journal


def project_of(journal: str) -> str:
    return journal.removesuffix(PROJECT_JOURNAL).rstrip("/") or "/"


def is_approved(journal: str) -> bool:
    token = userconfig.get(journal, APPROVAL_KEY)
    return bool(token) and token == token_in(journal)


def token_in(journal: str) -> str:
    path = f"{journal}/{APPROVAL_TOKEN}"
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    with open(path, "rb") as file:
        return file.read(64).decode(errors="replace").strip()


def pi_agent_folder() -> str:
    return userconfig.host_folder("PI_CODING_AGENT_DIR", "~/.pi/agent")
