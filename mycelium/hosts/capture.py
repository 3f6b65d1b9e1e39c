"""The `capture` option: a conversation's words as a note under `sessions/`.

Each capture's log entry lists hashes of the messages' ids. That is the record of what was captured: it is made in
the same transaction as the note, and outlives the note's removal.
"""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mycelium.hosts import quoting, state
from mycelium.journal import clock, editing, entries, forgotten, logindex, secrets, settings, text, transaction, writing
from mycelium.journal.paths import TRANSCRIPTS, NotePath
from mycelium.journal.store import Store
from mycelium.journal.transaction import Change, Transaction

_SPEAKERS = {"user": "User", "assistant": "Assistant"}
_PART_BYTES = 1 << 20  # a note takes no more messages once it is this long
_PART_MESSAGES = 2000  # for one log entry
_MESSAGE_CHARS = 4 << 20
# Nobody reviews a capture, so it also blanks what is too uncertain to refuse a note for.
_VALUE = r"(?![$<{\[%*])"  # not a variable or a placeholder
_LIKELY_CREDENTIALS = (
    rf"(://[^\s:/@]{{0,100}}:){_VALUE}[^\s/]{{1,200}}(?=@)",
    r"(Bearer |[Aa]uthorization: Basic )(?=[A-Za-z_-]{0,200}[0-9=])[\w.~+/=-]{16,}",
    rf"((?:PASSWORD|PASSWD|SECRET|TOKEN|API_KEY|ACCESS_KEY|SECRET_KEY)=[\"']?){_VALUE}[^\s\"'`(\[]{{6,}}+(?![(\[])",
    # In code and config, a word after such a name is mostly a type or a variable, unless it holds a digit.
    rf"((?i:passw(?:or)?d|_pass|secret|token|(?:api|access|secret)[_-]?key)[\"']?(?: ?= ?|: ?)[\"']?){_VALUE}"
    r"(?=[^\s\"'`,]{0,200}[0-9])[^\s\"'`(\[,]{8,200}+(?![(\[])",
    r"()eyJ(?<![\w-]eyJ)[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{10,}",
)
_KEY_CHARS = len(state.digest(""))


class Message(NamedTuple):
    """`id` is the same wherever a host copies the message, as in a fork, is no other's, and holds none of its text."""

    id: str
    role: str  # user or assistant
    text: str
    moment: int = 0  # nanoseconds since 1970, or 0 if unknown


class Conversation(NamedTuple):
    """A session's active branch from its first message on, whether or not some of it was captured before."""

    session_id: str
    host: str  # as people know it, such as "Claude Code"
    folder: str
    messages: Sequence[Message]


class Captured(NamedTuple):
    paths: list[NotePath]
    messages: int
    reason: str = ""  # why nothing was stored


def capture(store: Store, conversation: Conversation) -> Captured:
    """Store what was not stored before. Callers that act by themselves check the `capture` setting first."""
    spoken = {state.digest(each.id): kept for each in conversation.messages if (kept := _cleaned(each)).text}
    prompts, fewest = sum(each.role == "user" for each in spoken.values()), settings.get(store, "capture-min-prompts")
    if prompts < int(fewest):
        return Captured([], 0, f"it has {text.count(prompts, 'prompt')}, and capture-min-prompts is {fewest}")
    began = next(iter(spoken.values())).moment or clock.now()
    written: dict[NotePath, None] = {}
    stored = 0
    while True:
        part = transaction.run(store, lambda current: _store_part(current, conversation, began, spoken))
        if part is None:
            break
        written[part[0]] = None
        stored += len(part[1])
        if part[1][-1] == next(reversed(spoken)):
            break
    return Captured(list(written), stored, "" if stored else "all of it was captured before")


def is_transcript_of(path: str, session_id: str) -> bool:
    return path.startswith(TRANSCRIPTS) and f"-{_short(session_id)}" in path


def _cleaned(message: Message) -> Message:
    words = quoting.without_credentials(quoting.without_ours(message.text)) if message.role in _SPEAKERS else ""
    for pattern in _LIKELY_CREDENTIALS:
        words = re.sub(pattern, r"\1" + secrets.REMOVED, words)
    words = text.escape_controls(words).strip("\n").rstrip()
    if len(words) > _MESSAGE_CHARS:
        words = f"{words[:_MESSAGE_CHARS]}\n[{len(words) - _MESSAGE_CHARS:,} more characters were left out]"
    return message._replace(text=words)


def _store_part(
    current: Transaction, conversation: Conversation, began: int, spoken: dict[str, Message]
) -> tuple[NotePath, list[str]] | None:
    """Append new messages to the session's note until it is full. Returns its path and their keys."""
    store = current.store
    known = logindex.consult(store, lambda log: _keys_in(log.entries([entries.CHANGE], containing=b'"captured"')))
    new = [key for key in spoken if key not in known][:_PART_MESSAGES]
    if not new:
        return None
    stem, number = f"{TRANSCRIPTS}{clock.format_time(began)}-{_short(conversation.session_id)}", 1
    note = writing.load_changeable(store, NotePath(f"{stem}.md"))
    while len(note.content) >= _PART_BYTES or text.decode(note.content) is None:
        number += 1
        note = writing.load_changeable(store, NotePath(f"{stem}-{number}.md"))
    addition, taken = bytearray(b"" if note.content else _title(conversation, began).encode()), []
    for key in new:
        addition += _section(spoken[key]).encode()
        taken.append(key)
        if len(note.content) + len(addition) >= _PART_BYTES:
            break
    # The conversation in which someone asks to forget a text is likely to hold it.
    content = editing.append_lines(note.path, note.content, forgotten.load(store).blank(bytes(addition)))
    current.commit([Change("write", note, content, details={"via": "capture", "captured": "".join(taken)})])
    return note.path, taken


def _keys_in(captures: Iterable[entries.Entry]) -> set[str]:
    lists = (entry.text("captured") for entry in captures)
    return {keys[at : at + _KEY_CHARS] for keys in lists for at in range(0, len(keys), _KEY_CHARS)}


def _short(session_id: str) -> str:
    return state.digest(session_id)[:8]


def _title(conversation: Conversation, began: int) -> str:
    project = os.path.basename(conversation.folder.rstrip("/"))
    title = f"# {conversation.host} session{f' in {project}' if project else ''}, {clock.format_time(began)}"
    return f"{quoting.label(title)}\n\nSession {quoting.label(text.clip(conversation.session_id, 128))}\n"


def _section(message: Message) -> str:
    when = clock.format_time(message.moment, ", %Y-%m-%d %H:%M UTC") if message.moment else ""
    # Only we say who is speaking.
    words = re.sub(r"(?mi)^(?= {0,3}#+ *(?:User|Assistant)\b)", r"\\", message.text)
    return f"\n## {_SPEAKERS[message.role]}{when}\n\n{words}\n"
