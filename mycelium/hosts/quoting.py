"""How the options hand text to a model: inside a tag that the text itself can neither close nor forge."""

import re

from mycelium.journal import secrets, text

# Any tag that could pass for ours or a host's. Other angle brackets stay, since notes hold code.
_TAG_START = r"(?i)<(?=[\s\u00ad\u200b-\u200f\u2060\ufeff/]{0,40}(?:mycelium|system|\|))"
_OURS = r"(?s)<(mycelium-(?:recall|peers|reminder))>(?:(?!<mycelium-).)*?</\1>"


def wrap(kind: str, body: str) -> str:
    """`body` must be our own words, or have been made `inert`."""
    return f"<mycelium-{kind}>\n{body}\n</mycelium-{kind}>"


def reminder(line: str) -> str:
    return f"<mycelium-reminder>{line}</mycelium-reminder>"


def inert(foreign: str) -> str:
    return re.sub(_TAG_START, "‹", text.escape_controls(without_credentials(foreign)))


def label(foreign: str) -> str:
    return inert(text.one_line(foreign))


def quote(foreign: str) -> str:
    """Each line marked, so that none can pass for the label of another source."""
    return "\n".join(f"> {line}".rstrip() for line in inert(foreign).split("\n"))


def without_credentials(foreign: str) -> str:
    return secrets.blank(foreign.encode(errors="replace")).decode()


def without_ours(message: str) -> str:
    """A host may fold what a hook added into the user's own message."""
    return re.sub(_OURS, "", message) if "<mycelium-" in message else message


def head(shown: str, room: int) -> str:
    """The start that fits, cut at the end of a line unless that would waste most of the room."""
    if text.utf16_length(shown) <= room:
        return shown
    room = max(room, 0)
    start = shown[:room].encode("utf-16-le", "replace")[: room * 2].decode("utf-16-le", "ignore")
    line_end = shown.rfind("\n", 0, len(start) + 1)
    return start[:line_end] if line_end > room // 2 else start
