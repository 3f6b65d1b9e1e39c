"""The `packages` of one of Pi's settings files, and which of them are Mycelium."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

import orjson

from mycelium.journal import text

_REMOTE = re.compile(r"npm:|git:|git@|[a-z+]+://")
_OUR_NAME = re.compile(r"[:/](?:pi-)?mycelium(?:\.git)?(?:[@#].*)?/?$")
_OUR_MANIFESTS = ("pi-mycelium", "mycelium-checkout", "mycelium")


class Package(NamedTuple):
    source: str  # as listed
    folder: str | None  # None if it is remote
    is_turned_off: bool

    @property
    def is_gone(self) -> bool:
        return self.folder is not None and not os.path.exists(self.folder)

    @property
    def is_mycelium(self) -> bool:
        """A clone may have any name, so a folder is known by its manifest."""
        if self.folder is None:
            return bool(_OUR_NAME.search(self.source))
        try:
            name = load(f"{self.folder}/package.json").get("name", self.folder)
        except (OSError, ValueError):
            return False
        return str(name).rpartition("/")[2] in _OUR_MANIFESTS  # a fork may have a scope

    @property
    def identity(self) -> str:
        """Pi loads a package once even if both scopes name it, at whatever versions."""
        return self.folder or re.sub(r"(?<=mycelium)(?:\.git)?[@#].*", "", self.source)


def listed(packages: object, base: str) -> Iterator[Package]:
    """Pi records a folder relative to `base`, which holds the settings file."""
    for entry in packages if isinstance(packages, list) else ():
        source = entry.get("source") if isinstance(entry, dict) else entry
        if isinstance(source, str) and "\0" not in source:
            folder = None if _REMOTE.match(source) else os.path.normpath(os.path.join(base, os.path.expanduser(source)))
            yield Package(source, folder, isinstance(entry, dict) and entry.get("extensions") == [])


def load(path: str) -> dict[str, object]:
    """A settings file or a manifest. One that is not there is empty."""
    if not os.path.isfile(path):
        return {}
    with open(path, "rb") as file:
        decoded = text.decode(file.read())
    if decoded is None:
        raise ValueError("it is not UTF-8 text")
    loaded = orjson.loads(decoded.strip() or "{}")
    return loaded if isinstance(loaded, dict) else {}
