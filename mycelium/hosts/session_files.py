"""What the session files of Pi, Claude Code and Codex have in common: JSON lines, and blocks of text."""

import json  # orjson refuses the half of an emoji that JavaScript leaves when it cuts a string
from collections.abc import Iterator
from functools import partial
from typing import Any

from mycelium.hosts.capture import Message
from mycelium.journal import clock, limits, text
from mycelium.journal.store import Notify

Line = dict[str, Any]
ROLES = ("user", "assistant")


def lines(path: str, notify: Notify) -> Iterator[Line]:
    """Those that are JSON objects. The rest are counted aloud at the end."""
    damaged, first, has_object = 0, 0, False
    with open(path, "rb") as file:
        for number, line in enumerate(iter(partial(file.readline, limits.NOTE_BYTES + 1), b""), 1):
            limits.check_size(f"line {number} of {path}", len(line), limits.NOTE_BYTES)
            try:
                value = json.loads(text.decode(line) or "")
            except (ValueError, RecursionError):
                value = None
            if isinstance(value, dict):
                has_object = True
                yield value
            elif line.strip():
                damaged, first = damaged + 1, first or number
    if damaged and has_object:  # else it is some other kind of file
        notify(f"passed over {text.count(damaged, 'damaged line')} of {path}, the first at line {first}")


def table(line: Line, key: str) -> Line:
    value = line.get(key)
    return value if isinstance(value, dict) else {}


def texts(content: object) -> list[str]:
    if isinstance(content, list):
        blocks = (block for block in content if isinstance(block, dict))
        spoken = (block.get("text") for block in blocks if block.get("type") in ("text", "input_text", "output_text"))
        return [words for words in spoken if isinstance(words, str)]
    return [content] if isinstance(content, str) else []


def message(name: str, role: str, words: str, line: Line) -> Message | None:
    return Message(name, role, words, clock.parse_timestamp(str(line.get("timestamp"))) or 0) if words.strip() else None


class Tree:
    """Entries that each name their parent, in the file's order."""

    def __init__(self) -> None:
        self._nodes: dict[str, tuple[str | None, Message | None]] = {}
        self.last: str | None = None

    def add(self, name: str, parent: object, said: Message | None) -> bool:
        """Returns whether it is new. A parent that is missing, as on a damaged line, cuts nothing off."""
        if name in self._nodes:
            return False
        above = None if parent is None else str(parent) if str(parent) in self._nodes else self.last
        self._nodes[name], self.last = (above, said), name
        return True

    def branch(self, leaf: str | None) -> list[Message]:
        """The messages from the root down to `leaf`, or else to the last entry."""
        messages, at = [], leaf if leaf in self._nodes else self.last
        while at is not None:
            at, said = self._nodes[at]
            messages += [said] if said else []
        return messages[::-1]
