"""Entries that change no note: an agent's own `log` lines, and a host's events."""

from collections.abc import Sequence
from typing import Any

import orjson

from mycelium.journal import entries, limits, notes, paths, transaction
from mycelium.journal.errors import BadInput, Refused
from mycelium.journal.store import Store
from mycelium.journal.terms import Terms


def prepare(op: str, path: str, payload: bytes | None, terms: Terms) -> dict[str, Any]:
    """The checked fields of one entry. `payload` is JSON text."""
    if not op.strip():
        raise BadInput("the op is empty; name what happened, as in `mycelium log decision --rationale 'why'`")
    if op in entries.RESERVED_OPS:
        raise Refused(f"only the journal itself logs {op!r}; choose another name, such as `decision`")
    for what, label in (("the op", op), ("the path", path)):
        limits.check_text(what, label, limits.LABEL_BYTES)
        terms.screen(what, label.encode())
    terms.check()
    fields: dict[str, Any] = {"op": op, "path": paths.canonical(path) or path}
    if payload is not None:
        from mycelium.journal import payload as payloads

        compacted = payloads.compact(payload)
        # As typed first, for a line number that the caller can find.
        terms.screen("the payload", payload)
        if compacted != payload:
            terms.screen("the payload", compacted)
        fields["payload"] = orjson.Fragment(compacted)
    return fields | terms.details()


def log(store: Store, prepared: Sequence[dict[str, Any]]) -> None:
    """Durably log entries from `prepare`, with one sync for all."""
    with transaction.begin(store) as current:
        current.log([entries.compose(current.now(), store.identity, fields) for fields in prepared])
    for fields in prepared:
        op, path = fields["op"], fields["path"]
        if op in entries.VERDICT_OPS and not notes.is_there(store, paths.canonical(path) or paths.ROOT):
            store.notify(f"logged, but `{op}` counts in search only when --path names a note")
