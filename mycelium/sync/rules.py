"""Which files and log lines are shared. The same rules hold for what leaves and for what a remote offers."""

import re

from mycelium.journal import identity, limits, paths, text
from mycelium.journal.entries import Entry
from mycelium.journal.errors import MyceliumError
from mycelium.journal.store import ACTIVITY

LOG_BYTES = 256 << 20
LOCAL_ONLY = "local_only"  # the key of an entry that is true of this machine alone
CONFLICT_OF = "conflict_of"  # the key that leads from a sibling's entry to its note
_PRIVATE_FOLDERS = (paths.TRANSCRIPTS, paths.PEERS)
_MARKER = b"<<<<<<< "
_LOG_FILE = re.compile(rf"{ACTIVITY}/[0-9]{{4}}/[0-9]{{2}}/[0-9]{{2}}/(.+)\.jsonl")

# Names that Windows or macOS could take for git's own files. Hosts refuse a whole push that holds one.
_UNSEEN = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_GITS_OWN = re.compile(
    r"(?:^|[/\\])(?:\.git(?:modules|attributes)?|git~1|(?:gitmod|gitatt|gi7eba|gi7d29)~[0-9])[. ]*(?:$|[/\\:])",
    re.IGNORECASE,
)


def is_log(path: str) -> bool:
    return path.startswith(ACTIVITY)


def is_private(path: str) -> bool:
    return path.startswith(_PRIVATE_FOLDERS)


def stays_home(entry: Entry, share_private: bool) -> bool:
    return LOCAL_ONLY in entry.fields or (not share_private and "path" in entry.fields and is_private(entry.path))


def marker_hint(file: str, content: bytes) -> str:
    """What to say of a log file that someone has merged with plain git."""
    if content.startswith(_MARKER) or b"\n" + _MARKER in content:
        return f"{file} holds git's conflict markers; the entries on both sides of them are shared, the markers are not"
    return ""


def objection(path: str, size: int = 0) -> str:
    """Why a file cannot be shared, or nothing if it can."""
    if (log := _LOG_FILE.fullmatch(path)) and identity.is_valid_agent_id(log[1]):
        limit = LOG_BYTES
    elif not _is_note_name(path):
        return "no note can have that name"
    elif _GITS_OWN.search(_UNSEEN.sub("", path)):
        return "git reserves that name"
    else:
        limit = limits.NOTE_BYTES
    return f"it exceeds {text.amount(limit)}" if size > limit else ""


def _is_note_name(path: str) -> bool:
    try:
        return paths.parse_writable(path) == path
    except MyceliumError:
        return False
