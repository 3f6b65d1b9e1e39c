"""Write-ahead records in the Go tool's format, and what one means after a crash. No disk involved."""

from typing import NamedTuple

import orjson

from mycelium.journal import entries, paths
from mycelium.journal.entries import Entry
from mycelium.journal.errors import MyceliumError
from mycelium.journal.notes import ABSENT

APPLIED, NOT_APPLIED, UNCLEAR = "applied", "not applied", "unclear"
_OPS = ("write", "edit", "rm", "mv")


class Record(NamedTuple):
    entry: Entry
    before: str
    after: str


def encode(entry: Entry) -> bytes:
    fields = entry.fields
    record: dict[str, object] = {key: fields[key] for key in ("tx_id", "op", "path", "from") if key in fields}
    record["prior_version"] = fields.get("prior_version") or fields["version"]
    record["version"] = fields.get("version", ABSENT)
    record["activity"] = fields
    return orjson.dumps(record, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def decode(content: bytes) -> Record | None:
    """None if this is not a record that can be trusted."""
    try:
        record = orjson.loads(content)
        fields = record["activity"]
        entry = entries.from_fields(fields, orjson.dumps(fields))
        if entry is None or entry.op not in _OPS or not entry.text("tx_id"):
            return None
        if any(record.get(key) != fields.get(key) for key in ("tx_id", "op", "path", "from")):
            return None
        for key in ("path", "from") if entry.op == "mv" else ("path",):
            paths.parse_removable(entry.text(key))
        return Record(entry, str(record["prior_version"]), str(record["version"]))
    except (ValueError, TypeError, KeyError, AttributeError, MyceliumError):
        return None


def outcome(record: Record, at_path: str | None, at_source: str | None) -> str:
    """Whether the change landed, given the versions now on disk. None stands for something unreadable."""
    if record.entry.op == "mv":
        states = {(record.after, ABSENT): APPLIED, (ABSENT, record.after): NOT_APPLIED}
        return states.get((at_path or "", at_source or ""), UNCLEAR)
    return APPLIED if at_path == record.after else NOT_APPLIED if at_path == record.before else UNCLEAR


def as_recovered(entry: Entry) -> Entry:
    fields = {**entry.fields, "recovered": True}
    if "rationale" in fields:
        fields["rationale"] = fields.pop("rationale")  # Go's key order
    return Entry(entry.moment, fields, orjson.dumps(fields))
