"""Reading the conversation out of a saved Pi session."""

import json  # orjson refuses the half of an emoji that JavaScript leaves when it cuts a string
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from mycelium.hosts.capture import Conversation, Message
from mycelium.journal import clock, limits, text
from mycelium.journal.errors import MyceliumError
from mycelium.journal.store import Notify, silent

# Pi replaces `/skill:name` with the skill's whole text, which is not the user's.
_SKILL = r'(?s)\A<skill name="([^"\n]*)" location="[^\n]*">\n.*?\n</skill>'


class _Node(NamedTuple):
    parent: str | None
    message: Message | None


def read(path: str, leaf: str | None = None, notify: Notify = silent) -> Conversation:
    """The branch that ends at the entry `leaf`, or else at the last line."""
    lines = objects(path)
    _, header = next(lines, (0, None))
    if not header or header.get("type") != "session" or not isinstance(header.get("id"), str):
        raise MyceliumError(f"{path} is not a Pi session in UTF-8; name a .jsonl file from Pi's sessions folder")
    tree: dict[str, _Node] = {}
    damaged: list[int] = []
    last = None
    for number, entry in lines:
        if entry is None:
            damaged.append(number)
            continue
        # Pi's first format had no tree, and a damaged line must not cut off all that came before it.
        name, parent = str(entry.get("id") or number), entry.get("parentId", last)
        if name not in tree:
            tree[name] = _Node(parent if parent is None or str(parent) in tree else last, _message(name, entry))
            last = name
    if damaged:
        notify(f"passed over {text.count(len(damaged), 'damaged line')} of {path}, the first at line {damaged[0]}")
    messages, at = [], leaf if leaf in tree else last
    while at is not None:
        at, message = tree[str(at)]
        messages += [message] if message else []
    return Conversation(header["id"], "Pi", str(header.get("cwd") or ""), messages[::-1])


def objects(path: str) -> Iterator[tuple[int, dict[str, Any] | None]]:
    """Each line that is not blank, with its number; None for one that is no JSON object."""
    with open(path, "rb") as file:
        for number, line in enumerate(iter(partial(file.readline, limits.NOTE_BYTES + 1), b""), 1):
            limits.check_size(f"line {number} of {path}", len(line), limits.NOTE_BYTES)
            if line.strip():
                try:
                    value = json.loads(text.decode(line) or "")
                except (ValueError, RecursionError):
                    value = None
                yield number, value if isinstance(value, dict) else None


def _message(name: str, entry: dict[str, Any]) -> Message | None:
    message = entry.get("message")
    if entry.get("type") != "message" or not isinstance(message, dict):
        return None
    role, content, stamp = message.get("role"), message.get("content"), str(entry.get("timestamp"))
    if role not in ("user", "assistant"):
        return None
    if isinstance(content, list):
        blocks = (block for block in content if isinstance(block, dict) and block.get("type") == "text")
        content = "\n\n".join(block["text"] for block in blocks if isinstance(block.get("text"), str))
    if not isinstance(content, str):
        return None
    words = re.sub(_SKILL, r"/skill:\1", content) if role == "user" else content
    # An entry's id is only eight hex digits, so its time is part of its name.
    return Message(f"pi {name} {stamp}", role, words, clock.parse_timestamp(stamp) or 0)
