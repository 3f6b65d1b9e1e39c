"""Reading the conversation out of Claude Code's and Codex's session files.

Neither format is a promised interface, so whatever is not plainly the user's or the assistant's text is left out.
"""

import re
from collections import Counter
from collections.abc import Iterable

from mycelium.hosts import homes, session_files
from mycelium.hosts.capture import Conversation, Message
from mycelium.hosts.session_files import ROLES, Line, Tree, table, texts
from mycelium.journal.store import Notify

_CLAUDE_FLAGS = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage", "toolUseResult")
_CLAUDE_OWN = re.compile(
    r"\s*(<(local-command-|bash-|task-notification|ide_|user-prompt-submit)|\[Request interrupted)"
)
_CLAUDE_REMINDER = re.compile(r"(?s)<system-reminder>(?:(?!<system-reminder>).)*?</system-reminder>")
_CLAUDE_COMMAND = re.compile(r"(?s)<command-(name|args)>((?:(?!<command-).)*?)</command-\1>")
_CODEX_OWN = re.compile(r"(?s)\s*(# AGENTS\.md instructions.*|<([a-z_]{1,60})[ >].*</\2[a-z ]{0,40}>\s*)")
_UUID_CHARS = 32


def read(host: str, path: str, session_id: str, folder: str, notify: Notify) -> Conversation:
    messages = _claude if host == "claude" else _codex
    return Conversation(session_id, homes.NAMES[host], folder, messages(session_files.lines(path, notify)))


def _claude(lines: Iterable[Line]) -> list[Message]:
    """Lines form a tree. The active branch ends at the last message, and goes on above each compaction."""
    tree, leaf = Tree(), None
    for line in lines:
        name = line.get("uuid")
        if isinstance(name, str) and not line.get("isSidechain"):
            parent, said = (
                line.get("parentUuid", tree.last) or line.get("logicalParentUuid"),
                _claude_message(name, line),
            )
            if tree.add(name, parent, said) and (said or line.get("type") in ROLES):
                leaf = name
    return tree.branch(leaf)


def _claude_message(name: str, line: Line) -> Message | None:
    role, body, attached = line.get("type"), table(line, "message"), table(line, "attachment")
    if attached.get("type") == "queued_command" and attached.get("commandMode", "prompt") == "prompt":
        role, body = "user", {"content": attached.get("prompt")}  # typed while the agent was working
    if role not in ROLES or any(map(line.get, _CLAUDE_FLAGS)) or body.get("model") == "<synthetic>":
        return None
    blocks = texts(body.get("content"))
    words = "\n\n".join(filter(None, map(_as_typed, blocks)) if role == "user" else blocks)
    # A fork gives its copy of a message a new id.
    return session_files.message(
        f"claude {table(line, 'forkedFrom').get('messageUuid') or name}", str(role), words, line
    )


def _as_typed(block: str) -> str:
    block = _CLAUDE_REMINDER.sub("", block)
    if block.lstrip().startswith("<command-"):
        parts = dict(_CLAUDE_COMMAND.findall(block))
        return f"{parts.get('name', '')} {parts['args']}" if parts.get("args", "").strip() else ""
    return "" if _CLAUDE_OWN.match(block) else block


def _codex(lines: Iterable[Line]) -> list[Message]:
    """Lines are in order. A fork stamps its copies anew, so a message is named by its turn and its place there."""
    messages: list[Message] = []
    counts: Counter[str] = Counter()
    turn = ""
    for line in lines:
        item = table(line, "payload")
        if len(turn_id := str(item.get("turn_id"))) >= _UUID_CHARS:
            turn = turn_id
        if item.get("type") == "thread_rolled_back" and isinstance(undone := item.get("num_turns"), int) and undone > 0:
            prompts = [place for place, message in enumerate(messages) if message.role == "user"]
            del messages[prompts[-undone] if undone < len(prompts) else 0 :]
        elif line.get("type") == "response_item" and item.get("type") == "message" and item.get("role") in ROLES:
            # Codex sends its instructions, the environment and shell output in the user's name, each inside a tag.
            blocks = [b for b in texts(item.get("content")) if item["role"] != "user" or not _CODEX_OWN.fullmatch(b)]
            place = f"codex {turn or line.get('timestamp')} {item['role']}"
            counts[place] += 1
            if message := session_files.message(f"{place} {counts[place]}", item["role"], "\n\n".join(blocks), line):
                messages.append(message)
    return messages
