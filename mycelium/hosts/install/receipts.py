"""What an install did that cannot be told from the host's files. Each home of each host has its own receipt."""

import hashlib
import json
import os
from typing import Any, NamedTuple

from mycelium.hosts.install import steps
from mycelium.hosts.install.documents import Config
from mycelium.hosts.install.steps import Step
from mycelium.journal import disk, userconfig


class Receipt(NamedTuple):
    programs: list[str]  # each path under which this program was written into a config
    roots: list[str]  # the writable roots that we added, as against those that the user did
    created: list[str]  # files that were not there before
    empty: list[str]  # the dotted keys of lists and tables that were there, with nothing in them


def data_folder() -> str:
    return userconfig.user_folder("XDG_DATA_HOME", "~/.local/share")


def path_for(host: str, home: str) -> str:
    digest = hashlib.sha256(os.fsencode(os.path.realpath(home))).hexdigest()[:12]
    return f"{data_folder()}/installs/{host}-{digest}.json"


def load(path: str) -> Receipt:
    saved = Config(path)
    return Receipt(*([str(item) for item in saved.get((field,), list)] for field in Receipt._fields))


def other_hosts(path: str) -> set[str]:
    """The hosts of all installs but this one."""
    folder, own = os.path.split(path)
    return {name.partition("-")[0] for name in disk.names_in(folder) if name != own and name.endswith(".json")}


def save(path: str, receipt: Receipt) -> list[Step]:
    if os.path.exists(path) and load(path) == receipt:
        return []
    steps.require_writable(path)
    return [Step("", lambda: put_json(path, receipt._asdict()))]


def discard(path: str) -> list[Step]:
    return [Step("", lambda: disk.remove(path))] if os.path.exists(path) else []


def put_json(path: str, value: dict[str, Any]) -> None:
    steps.put(os.path.realpath(path), json.dumps(value, indent=2).encode() + b"\n")
