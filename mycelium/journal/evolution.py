"""What the log's evolve entries add up to: which are active, and which kinds there are."""

from collections import Counter
from typing import NamedTuple

from mycelium.journal import clock, entries, logindex
from mycelium.journal.entries import Entry
from mycelium.journal.store import Store

DEFINITION, RETIRED = "_kind_definition", "_retired"
BUILT_IN = {
    "convention": "A way of organising notes or of working, to be followed from now on.",
    "index": "A note that summarises or maps others and must be kept up to date with them.",
    "archive": "An area that is no longer in use and is kept only for reference.",
    "lesson": "Something learned from experience that should change later work.",
    "question": "Something still unknown, open until a later entry answers it.",
}
_BUILT_IN_SINCE = "0.1.0"


class Event(NamedTuple):
    """One evolve entry, with the place of its line in the log."""

    id: str
    kind: str
    target: str
    supersedes: str
    kind_definition: str
    rationale: str
    entry: Entry

    def as_json(self) -> dict[str, str]:
        text = self.entry.text
        return {
            "ts": text("ts"),
            "agent_id": text("agent_id"),
            "session_id": text("session_id"),
            "op": "evolve",
            "id": self.id,
            "kind": self.kind,
            "target": self.target,
            "supersedes": self.supersedes,
            "kind_definition": self.kind_definition,
            "rationale": self.rationale,
        }


class Kind(NamedTuple):
    name: str
    definition: str
    source: str
    event_count: int

    def as_json(self) -> dict[str, object]:
        since = {"defined_at_version": _BUILT_IN_SINCE} if self.source == "builtin" else {}
        counted = {"source": self.source, "event_count": self.event_count}
        return {"name": self.name, "definition": self.definition, **since, **counted}


class Evolution:
    """All evolve entries, in order of id. Every machine with the same entries draws the same conclusions."""

    def __init__(self, logged: list[Entry]) -> None:
        by_id = {}
        for entry in logged:
            get = entry.fields.get
            target, supersedes, definition = get("target") or "", get("supersedes") or "", get("kind_definition") or ""
            rationale = get("rationale") or ""
            if type(target) is type(supersedes) is type(definition) is type(rationale) is str:
                key = entry.fields["id"]
                by_id[key] = Event(key, entry.fields["kind"], target, supersedes, definition, rationale, entry)
        self.events = [by_id[key] for key in sorted(by_id)]

    def listed(self) -> list[Event]:
        return [event for event in self.events if event.kind != DEFINITION]

    def active(self) -> list[Event]:
        """Untargeted ones first, as in Go. Only a target's latest entry can be active, so no old rule comes back."""
        superseded = {event.supersedes for event in self.events}
        latest = {(event.kind, event.target): event for event in self.events}
        live = [event for event in self.events if event.id not in superseded and not event.kind.startswith("_")]
        targets = dict.fromkeys((event.kind, event.target) for event in live if event.target)
        return [event for event in live if not event.target] + [
            latest[key] for key in targets if latest[key].id not in superseded
        ]

    def kinds(self) -> list[Kind]:
        counts = Counter(event.kind for event in self.events)
        defined = {}
        for event in self.events:
            if event.kind == DEFINITION:
                defined[event.target] = event.rationale
            elif event.kind_definition:  # Go can lose the record that follows this entry
                defined[event.kind] = event.kind_definition
        custom = sorted(name for name in counts if name not in BUILT_IN and not name.startswith("_"))
        return [Kind(name, definition, "builtin", counts[name]) for name, definition in BUILT_IN.items()] + [
            Kind(name, defined.get(name, ""), "agent", counts[name]) for name in custom
        ]


def load(store: Store) -> Evolution:
    return Evolution(logindex.consult(store, lambda log: list(log.entries([entries.EVOLVE]))))


def narrow(events: list[Event], kind: str, since: str) -> list[Event]:
    start = clock.parse_since(since) if since else 0
    return [event for event in events if kind in ("", event.kind) and event.entry.moment >= start]
