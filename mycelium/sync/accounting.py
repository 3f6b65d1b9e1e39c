"""The log entries that a merge adds of its own.

A change that simply arrived needs none, since its author's entry came with it. But the log's last word on a note must
be its present version, whatever the machines' clocks said, or the next command would take it for a hand edit.
"""

from collections.abc import Container, Iterator
from typing import Any

from mycelium.journal import entries, logindex
from mycelium.journal.entries import Entry
from mycelium.journal.notes import ABSENT
from mycelium.journal.transaction import Transaction
from mycelium.sync import rules
from mycelium.sync.placing import Placed, Placer


def entries_for(
    current: Transaction, placer: Placer, before: dict[str, str], arriving: list[Entry], held: Container[str]
) -> Iterator[Entry]:
    """`before` has the version of each note that the merge looked at."""
    author = current.store.identity
    final = {path: Placed(version, version, {}) for path, version in before.items()} | placer.placed
    last_words = _last_words(current, list(final), arriving)
    for path, placed in final.items():
        last = last_words.get(path, [])
        if ({entry.version_at(path) for entry in last} or {ABSENT}) != {placed.version}:
            fields = _fields(path, placed, is_held=path in held)
            yield entries.compose_tracked(current.now(last[0] if last else None), author, fields)
    for path, kept_as, why in placer.conflicts:
        fields = {"op": "sync_conflict", "path": path, "payload": {"kept_as": kept_as}, "rationale": why}
        yield entries.compose_tracked(current.now(), author, fields)


def _last_words(current: Transaction, wanted: list[str], arriving: list[Entry]) -> dict[str, list[Entry]]:
    """Each note's latest change once the entries have arrived; several, if they share a moment."""
    here = logindex.consult(current.store, lambda log: {path: log.last_change(path) for path in wanted})
    latest: dict[str, list[Entry]] = {path: [entry] for path, entry in here.items() if entry}
    for entry in arriving:
        for path in (entry.path, entry.source) if entry.topic == entries.CHANGE else ():
            if path not in latest or entry.moment > latest[path][0].moment:
                latest[path] = [entry]
            elif entry.moment == latest[path][0].moment:
                latest[path].append(entry)
    return latest


def _fields(path: str, placed: Placed, *, is_held: bool) -> dict[str, Any]:
    before, version, details = placed
    if details:
        why = "Merged with a change from another machine" if "merged" in details else "The other side of a conflict"
    else:
        why = "Stands after a sync" if before == version else "Changed on another machine"
    return {
        "op": "rm" if version == ABSENT else "write",
        "path": path,
        "version": None if version == ABSENT else version,
        "prior_version": before,
        "via": "sync",
        **details,
        rules.LOCAL_ONLY: is_held or None,
        "rationale": why,
    }
