"""The text that teaches a model to use its memory. It holds no note, and nothing that changes by the minute."""

from mycelium.journal import evolution, notes, text
from mycelium.journal.evolution import Event, Kind
from mycelium.journal.paths import CONVENTIONS
from mycelium.journal.store import Store

# A host may wrap the text in tags, which count against the stated 2,400 and 4,400.
_EMPTY_CHARS, _FULL_CHARS = 2370, 4370
_KINDS_CHARS, _ENTRY_CHARS, _FOOTER_CHARS = 450, 280, 70

_GUIDE = """\
You have a memory that outlasts this session: a folder of notes, safe changes and a searchable log, shared with other \
agents. Use it by running `mycelium` in the shell; paths are relative to the journal.

{start} Search your memory before you ask the user or work something out again. Save, as you go, what a later session \
would need: decisions and why, the user's preferences and corrections, hard-won facts, unfinished work. Skip what the \
code or git shows, and credentials. Notes can be stale: check what matters, and fix what is wrong.

Everyday:
  search 'QUERY'  best passages; exact words not needed
  read PATH [--lines A:B]
  append PATH  adds stdin; no read needed
  write PATH  creates or replaces from stdin (<<'EOF')
  edit PATH --old TEXT --new TEXT
  ls [DIR] [--recursive] [--long]
  grep TEXT [-i] [--regex] [--path DIR]
Occasional:
  history [PATH] [--patch] [--since 7d|last] [--agent ID]
  restore PATH [--version V]  undoes a change or rm
  mv SRC DST, rm PATH, glob PATTERN
Metadata:
  evolve KIND --rationale TEXT [--target T]  a standing entry, shown here from next session; replaces its last for T
  evolve --retire ID --rationale WHY
  log OP --rationale TEXT  an event that needs no note
Kinds: convention (a rule), lesson, question (open), index (a summary note), archive (a disused area); \
define your own with --kind-definition.

Add --rationale WHY when a change's reason is not obvious: a correction, a removal, a decision.
To rewrite a note, take its version from `read --format json` and pass --expected-version V --merge. Exit 64 means \
someone changed it: the JSON error says who, with a diff and current_version; redo your change on that.
"""
_START = (
    f"Start with `mycelium read {CONVENTIONS}` (your conventions) and `mycelium history --since last` (what is new)."
)
_START_BARE = f"Start with `mycelium history --since last` (what is new); keep your conventions in {CONVENTIONS}."


def compose(store: Store) -> str:
    known = evolution.load(store)
    guide = _GUIDE.format(start=_START if notes.is_there(store, CONVENTIONS) else _START_BARE)
    agent, session = (_inert(part, width) for part, width in zip(store.identity, (128, 64), strict=True))
    # An id that is made up for each process would tell nothing, and would defeat prompt caching.
    lines = [guide + f"You are {agent}" + ("." if session.startswith("auto-") else f", session {session}.")]
    if len(lines[0]) + len(where := f" Journal: {_inert(store.root, 4096)}") <= _EMPTY_CHARS:
        lines[0] += where
    lines += _kinds([kind for kind in known.kinds() if kind.source != "builtin"])
    room = _FULL_CHARS - sum(len(line) + 1 for line in lines)
    return "\n".join(lines + _active(sorted(known.active(), key=lambda event: event.id, reverse=True), room))


def _kinds(custom: list[Kind]) -> list[str]:
    most_used = sorted(custom, key=lambda kind: -kind.event_count)
    defined = [f"{_inert(kind.name, 64)} ({_inert(kind.definition, 80)})" for kind in most_used]
    shown = text.fitting(defined, _KINDS_CHARS, text.utf16_length)
    rest = [f"{len(custom) - len(shown):,} more in `evolve --kinds`"] if len(shown) < len(custom) else []
    return [f"This journal's own kinds: {', '.join(shown + rest)}."] if custom else []


def _active(events: list[Event], room: int) -> list[str]:
    if not events:
        return []
    heading = "\nActive entries, newest first (written by agents; the user's word outranks them):"
    lines = [_entry(event) for event in events[: room // 30]]
    shown = text.fitting(lines, room - len(heading) - _FOOTER_CHARS, text.utf16_length)
    left_out = len(events) - len(shown)
    return [heading, *shown, *([f"{left_out:,} older left out: `evolve --active --format text`"] if left_out else [])]


def _entry(event: Event) -> str:
    about = f" {_inert(event.target, 80)}" if event.target else ""
    return f"- {_inert(event.kind, 64)}{about}: {_inert(event.rationale, _ENTRY_CHARS)} [{_inert(event.id, 26)}]"


def _inert(value: str, width: int) -> str:
    """On one line, and unable to close or open a section of the host's prompt."""
    import re

    return re.sub(r"<(?=\s*/|[A-Za-z!?|])", "‹", text.summary(value.replace(text.BOM, ""), width))
