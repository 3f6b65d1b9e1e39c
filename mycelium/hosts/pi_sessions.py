"""Reading the conversation out of a saved Pi session."""

import re

from mycelium.hosts import session_files
from mycelium.hosts.capture import Conversation, Message
from mycelium.hosts.session_files import ROLES, Line, Tree, table, texts
from mycelium.journal.errors import MyceliumError
from mycelium.journal.store import Notify, silent

# Pi replaces `/skill:name` and `@file` with their whole text, which is not the user's.
_SKILL = r'(?s)\A<skill name="([^"\n]*)" location="[^\n]*">\n.*?\n</skill>'
_FILE = re.compile(r'(?s)<file name="([^\n]*?)">.*?</file>\n')


def read(path: str, leaf: str | None = None, notify: Notify = silent) -> Conversation:
    """The branch that ends at the entry `leaf`, or else at the last line."""
    lines = session_files.lines(path, notify)
    header = next(lines, {})
    if header.get("type") != "session" or not isinstance(header.get("id"), str):
        raise MyceliumError(f"{path} is not a Pi session in UTF-8; name a .jsonl file from Pi's sessions folder")
    tree = Tree()
    for number, entry in enumerate(lines, 2):
        name = str(entry.get("id") or number)  # Pi's first format had no ids and no tree
        tree.add(name, entry.get("parentId", tree.last), _message(name, entry))
    return Conversation(header["id"], "Pi", str(header.get("cwd") or ""), tree.branch(leaf))


def _message(name: str, entry: Line) -> Message | None:
    body = table(entry, "message")
    if entry.get("type") != "message" or (role := body.get("role")) not in ROLES:
        return None
    words = "\n\n".join(texts(body.get("content")))
    # An entry's id is only eight hex digits, so its time is part of its name.
    unique = f"pi {name} {entry.get('timestamp')}"
    return session_files.message(unique, role, _as_typed(words) if role == "user" else words, entry)


def _as_typed(words: str) -> str:
    # Text that was piped to Pi comes before the files.
    start = end = max(words.find('<file name="'), 0)
    named = []
    while attached := _FILE.match(words, end):
        named.append(f"@{attached[1]} ")
        end = attached.end()
    return re.sub(_SKILL, r"/skill:\1", words[:start] + "".join(named) + words[end:])
