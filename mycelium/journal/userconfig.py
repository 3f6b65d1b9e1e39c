"""What this user has said about a journal. It lives in their config folder, where no checkout can change it.

Each value is a file of its own, so parallel writers need no lock.
"""

import os

from mycelium.journal import disk, text
from mycelium.journal.errors import MyceliumError


def user_folder(variable: str, default: str) -> str:
    """Ours within one of the XDG folders. A relative one would depend on the working folder, so it is ignored."""
    base = os.environ.get(variable, "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser(default), "mycelium")


def host_folder(variable: str, default: str) -> str:
    """Where another program keeps its files."""
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or default))


def folder_for(journal: str) -> str:
    import hashlib

    digest = hashlib.sha256(os.fsencode(journal)).hexdigest()[:24]
    return f"{user_folder('XDG_CONFIG_HOME', '~/.config')}/journals/{digest}"


def get(journal: str, key: str) -> str | None:
    path = f"{folder_for(journal)}/{key}"
    try:
        with open(path, "rb") as file:
            value = text.decode(file.read())
    except (FileNotFoundError, NotADirectoryError):
        return None
    if value is None:
        raise MyceliumError(f"{path} is not UTF-8 text; save it as UTF-8, or delete it")
    return value.strip()


def put(journal: str, key: str, value: str) -> None:
    folder = folder_for(journal)
    if not os.path.exists(f"{folder}/journal"):
        os.makedirs(os.path.dirname(os.path.dirname(folder)), 0o700, exist_ok=True)
        os.makedirs(folder, 0o700, exist_ok=True)
        disk.replace(f"{folder}/journal", os.fsencode(journal) + b"\n")  # for people who look through the folder
    disk.replace(f"{folder}/{key}", value.encode() + b"\n")
