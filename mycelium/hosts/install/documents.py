"""A user's config file as they saved it. It is changed as plain data or text, and keeps its form."""

import copy
import os
import re
import tomllib
from collections.abc import MutableMapping
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from mycelium.hosts.install import json_text
from mycelium.journal import disk, limits, text
from mycelium.journal.errors import MyceliumError

_BOM = text.BOM.encode()


def content_of(path: str) -> bytes | None:
    """Through any symlink, since people keep their config in a dotfiles repository."""
    if not os.path.exists(path):
        if os.path.islink(os.path.realpath(path)):
            raise MyceliumError(f"{path} is a loop of symlinks; fix it, then run this again")
        return None
    if not os.path.isfile(path):
        raise MyceliumError(f"{path} is not a plain file; move it away, then run this again")
    content = disk.read(os.path.realpath(path), limits.NOTE_BYTES)
    limits.check_size(path, len(content), limits.NOTE_BYTES)
    return content


class Document:
    """Text. `source` has no BOM, and has LF if the file has CRLF throughout."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.before = content_of(path)
        saved = self.before or b""
        decoded = text.decode(saved)
        if decoded is None:
            raise self.fault("is not UTF-8 text", "save it as UTF-8")
        self._has_crlf = 0 < saved.count(b"\n") == saved.count(b"\r\n") and b"\r\r\n" not in saved
        self.source = decoded.replace("\r\n", "\n") if self._has_crlf else decoded

    def fault(self, problem: str, remedy: str = "fix it") -> MyceliumError:
        return MyceliumError(f"{self.path} {problem}; nothing was changed; {remedy}, then run this again")

    @property
    def is_empty(self) -> bool:
        return self._updated().strip() in ("", "{}")

    def after(self) -> bytes:
        content = limits.utf8(f"a path for {self.path}", self._updated())
        bom = _BOM if (self.before or b"").startswith(_BOM) else b""
        return bom + (content.replace(b"\n", b"\r\n") if self._has_crlf else content)

    def _updated(self) -> str:
        return self.source


class Config(Document):
    """JSON or TOML, by its name. Change `data`; what is left alone keeps its layout and comments."""

    def __init__(self, path: str, empty: list[str] | None = None) -> None:
        """`empty` gains the dotted keys of each empty list or table that is filled; those are never removed."""
        super().__init__(path)
        self._empty = [] if empty is None else empty
        self._is_toml = path.endswith(".toml")
        try:
            self._original = _toml(self.source) if self._is_toml else json_text.parse(self.source)
            self.data = copy.deepcopy(self._original)
        except (ValueError, RecursionError) as error:
            raise self.fault(f"is not valid {'TOML' if self._is_toml else 'JSON'}: {error}") from None
        if not isinstance(self.data, dict):
            raise self.fault("does not hold a JSON object")

    def get(self, keys: tuple[str, ...], kind: type) -> Any:
        """A copy of the list or table at these keys; an empty one if there is none."""
        value = self.data
        for depth, key in enumerate(keys, 1):
            expected = kind if depth == len(keys) else dict
            value = expected() if value.get(key) is None else value[key]
            if not isinstance(value, expected):
                raise self.fault(f"has a {'.'.join(keys[:depth])} that is no {'list' if expected is list else 'table'}")
        return copy.deepcopy(value)

    def put(self, keys: tuple[str, ...], value: list[Any] | dict[str, Any]) -> bool:
        """Returns whether it changed. An empty value is removed, and with it each table that this empties."""
        if self.get(keys, type(value)) == value:
            return False
        parent, name = self.get(keys[:-1], dict), ".".join(keys)
        if parent.get(keys[-1]) in ([], {}) and name not in self._empty:
            self._empty.append(name)
        parent[keys[-1]] = value
        if not value and name not in self._empty:
            del parent[keys[-1]]
        if len(keys) > 1:
            return self.put(keys[:-1], parent)
        self.data = parent
        return True

    def _updated(self) -> str:
        if self.data == self._original:
            return self.source
        return self._updated_toml() if self._is_toml else json_text.update(self.source, self.data)

    def _updated_toml(self) -> str:
        ending = self.source[len(self.source.rstrip("\n")) :] if self.source else "\n"
        # Under a dotted key, a new [section] would swallow the lines after it, so a second parser checks the result.
        for inline in (False, True):
            with suppress(TOMLKitError, ValueError):
                document = tomlkit.parse(self.source)
                emptied = _match(document, self._original, self.data, inline)
                if _toml(updated := _without_headers(tomlkit.dumps(document), emptied)) == self.data:
                    return updated.rstrip("\n") + ending
        raise self.fault("is laid out in a way that cannot be changed safely", "write its tables as [sections]")


def _toml(source: str) -> dict[str, Any]:
    return tomllib.loads(source, parse_float=str)  # as text, so that a nan equals itself


def _match(table: MutableMapping[str, Any], old: dict[str, Any], new: dict[str, Any], inline: bool) -> list[list[str]]:
    """Returns the keys of the sections that should go. They are only emptied, since tomlkit counts the comments up to
    the next header as theirs."""
    emptied: list[list[str]] = []
    for key in dict.fromkeys([*old, *new]):
        was, value = old.get(key), new.get(key)
        if value == was:
            continue
        if isinstance(was, dict) and (value is not None or not isinstance(table[key], InlineTable)):
            emptied += [[key, *below] for below in _match(table[key], was, value or {}, inline)]
            emptied += [[key]] if value is None else []
        elif value is None:
            del table[key]
        elif isinstance(value, list) and isinstance(was, list):
            for place in reversed([place for place, item in enumerate(was) if item not in value]):
                del table[key][place]
            table[key].extend(item for item in value if item not in was)
        elif isinstance(value, dict) and inline:
            (added := tomlkit.inline_table()).update(value)
            table[key] = added
        else:
            table[key] = value
    return emptied


def _without_headers(source: str, sections: list[list[str]]) -> str:
    for keys in sections:
        dotted = r"[ \t]*\.[ \t]*".join(f"[\"']?{re.escape(key)}[\"']?" for key in keys)
        header = rf"[ \t]*\[[ \t]*{dotted}[ \t]*\][ \t]*"
        source = re.sub(rf"(?m)^\n?{header}(\r?\n|\Z)|^{header}(?=#)", "", source, count=1)
    return source
