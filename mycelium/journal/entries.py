"""Log entries: their vocabulary, and how a line is written and read. No disk involved."""

from typing import Any, NamedTuple

import orjson

from mycelium.journal import clock, paths
from mycelium.journal.identity import Identity
from mycelium.journal.notes import ABSENT
from mycelium.journal.paths import NotePath

# What an entry is about. Only CHANGE entries say what a note holds.
CHANGE, EVOLVE, REMARK, SESSION, EVENT = range(5)

REMOVALS = frozenset({"rm", "external_rm", "forget"})
CHANGE_OPS = REMOVALS | {"write", "edit", "mv", "external_write"}
# The journal alone writes these, whether as an `op` or as the `via` of a write.
RESERVED_OPS = CHANGE_OPS | {
    "evolve",
    "append",
    "restore",
    "import",
    "capture",
    "set_aside",
    "prune",
    "sync",
    "sync_conflict",
}
VERDICT_OPS = ("outdated", "helpful")
EVENT_OPS = frozenset({"turn_start", "turn_end", "tool_start", "tool_end", "compaction", "context_checkpoint"})
SESSION_OPS = frozenset(f"session_{why}" for why in ("startup", "reload", "new", "resume", "fork", "shutdown"))

_LINE_START = b'{"ts":'
_SALVAGE_ATTEMPTS = 8


class Entry(NamedTuple):
    """One log line. `raw` is its JSON as written; `fields` is that parsed, with unknown keys and any types."""

    moment: int
    fields: dict[str, Any]
    raw: bytes
    file: str = ""
    line: int = 0

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return value if isinstance(value, str) else ""

    @property
    def op(self) -> str:
        return self.text("op")

    @property
    def action(self) -> str:
        """The op as its author knows it: `append` rather than `write`."""
        return (self.op == "write" and self.text("via")) or self.op

    @property
    def path(self) -> NotePath:
        """Go logs paths as they were typed."""
        return paths.canonical(self.text("path")) or paths.ROOT

    @property
    def source(self) -> NotePath:
        return paths.canonical(self.text("from")) or paths.ROOT

    @property
    def topic(self) -> int:
        op = self.op
        if op in CHANGE_OPS and self.text("tx_id") and self.text("path"):  # Go's `log rm` has no tx_id
            return CHANGE
        if op == "evolve" and self.text("id") and self.text("kind"):
            return EVOLVE
        return EVENT if op in EVENT_OPS else SESSION if op in SESSION_OPS else REMARK

    def version_at(self, path: str) -> str:
        """What this change left at a path that it touched."""
        return ABSENT if self.op in REMOVALS or path != self.path else self.text("version")


def compose(moment: int, author: Identity, fields: dict[str, Any]) -> Entry:
    """A new entry. Fields that are None or empty text are left out, as in Go."""
    whole = {"ts": clock.timestamp(moment), "agent_id": author.agent_id, "session_id": author.session_id}
    whole.update((key, value) for key, value in fields.items() if value is not None and value != "")
    return Entry(moment, whole, orjson.dumps(whole))


def compose_tracked(moment: int, author: Identity, fields: dict[str, Any]) -> Entry:
    """A new entry with a `tx_id`, by which recovery and sync recognise it."""
    return compose(moment, author, {"tx_id": clock.ulid(moment), **fields})


def load(line: bytes) -> tuple[dict[str, Any], bytes] | None:
    """The JSON object on a line, and its bytes. Go glues entries onto torn lines, and lets invalid UTF-8 in."""
    try:
        fields = orjson.loads(line)
    except orjson.JSONDecodeError:
        return _salvage(line.decode(errors="replace").encode())
    return (fields, line.strip()) if isinstance(fields, dict) else None


def _salvage(line: bytes) -> tuple[dict[str, Any], bytes] | None:
    start = -1
    for _ in range(_SALVAGE_ATTEMPTS):
        start = line.find(_LINE_START, start + 1)
        if start < 0:
            break
        try:
            fields = orjson.loads(line[start:])
        except orjson.JSONDecodeError:
            continue
        return (fields, line[start:].strip()) if "agent_id" in fields else None
    return None


def from_fields(fields: dict[str, Any], raw: bytes, file: str = "", line: int = 0) -> Entry | None:
    stamp = fields.get("ts")
    moment = clock.parse_timestamp(stamp) if isinstance(stamp, str) else None
    return None if moment is None or not isinstance(fields.get("op"), str) else Entry(moment, fields, raw, file, line)


def parse(line: bytes, file: str = "", number: int = 0) -> Entry | None:
    loaded = load(line)
    return from_fields(*loaded, file, number) if loaded else None
