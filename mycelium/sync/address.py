"""A remote's address: checked before git sees it, and shown without its credentials."""

import os
import re

from mycelium.journal import limits, secrets, text
from mycelium.journal.errors import BadInput, MyceliumError, Refused

_EXAMPLE = "give a git URL or a bare repository's folder, as in git@example.com:team/memory.git"
_LONGEST = 4096


def parse(typed: str) -> str:
    """The form that is remembered. A folder is made absolute, since later syncs start elsewhere."""
    if not typed.strip() or len(typed) > _LONGEST or not typed.isprintable():
        raise BadInput(f"the remote is empty, too long or holds control characters; {_EXAMPLE}")
    if re.match(r"(?:[\w+.-]+://)?(?:[^/@]*@)?-|(?:ext|fd)::", typed):
        raise BadInput(f"{shown(typed)} would be taken for an option or a command; {_EXAMPLE}")
    is_path = ":" not in typed.partition("/")[0]
    remote = os.path.abspath(os.path.expanduser(typed)) if is_path else typed
    limits.utf8("the remote's path", remote)
    return remote


def folder_of(remote: str) -> str | None:
    from urllib.parse import unquote

    return remote if remote.startswith("/") else unquote(remote[7:]) if remote.startswith("file:///") else None


def check_folder(remote: str, journal: str) -> None:
    """A remote on this machine must be a bare repository of its own."""
    folder = folder_of(remote)
    if folder is None:
        return
    real = os.path.realpath(folder)
    if f"{real}/".startswith(f"{journal}/"):
        raise Refused(f"{folder} is inside the journal; keep the remote elsewhere")
    if os.path.lexists(f"{real}/.git") or os.path.basename(real) == ".git":
        raise Refused(f"{folder} is a working repository; make a bare one with `git init --bare FOLDER` and name that")
    if not any(os.path.isdir(f"{candidate}/objects") for candidate in (real, f"{real}.git")):
        raise MyceliumError(f"there is no git repository at {folder}; mount it, or make one with `git init --bare`")


def shown(message: str, remote: str = "") -> str:
    """An address, or what git said about `remote`, without passwords or tokens."""
    if password := re.match(r"[\w+.-]+://[^/:]*:(.{4,})@", remote or message):
        message = message.replace(password[1], "***")
    message = re.sub(r"(?<=://)(?<!ssh://)[^/\s]*@", "", message)
    message = re.sub(r"(://[^\s?']*)\?[^\s']*", r"\1", message)
    return text.one_line(secrets.blank(message.encode(errors="replace")).decode())
