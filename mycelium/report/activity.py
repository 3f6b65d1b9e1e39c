"""The report's figures from the log: activity over time, and what each session used."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from mycelium.journal import activity, clock, entries, identity
from mycelium.journal.entries import Entry
from mycelium.journal.store import Store

_FEWEST_BARS, _MOST_BARS = 14, 62
_SPANS = ((1, "day"), (7, "week"), (28, "four weeks"), (91, "quarter"), (364, "year"))


class Bar(NamedTuple):
    start: int
    changes: int
    others: int  # evolve entries and remarks


class Chart(NamedTuple):
    span: str
    bars: list[Bar]

    @property
    def tallest(self) -> int:
        return max(bar.changes + bar.others for bar in self.bars)


@dataclass
class Session:
    agent: str
    id: str
    start: int
    end: int
    turns: int = 0
    changes: int = 0
    tokens: float | None = None
    cost: float | None = None
    models: set[str] = field(default_factory=set)


def chart(logged: list[Entry]) -> Chart | None:
    """`logged` is newest first."""
    if not logged:
        return None
    last, first = logged[0].moment // clock.DAY, logged[-1].moment // clock.DAY
    days, span = next((span for span in _SPANS if (last - first) // span[0] < _MOST_BARS), _SPANS[-1])
    counts = Counter(((last - entry.moment // clock.DAY) // days, entry.topic == entries.CHANGE) for entry in logged)
    ages = range(max(_FEWEST_BARS, (last - first) // days + 1))
    bars = [Bar(max(0, last + 1 - (age + 1) * days) * clock.DAY, counts[age, True], counts[age, False]) for age in ages]
    return Chart(span, bars[::-1])


def sessions(store: Store, logged: list[Entry], since: int) -> list[Session]:
    """Newest first. A command from a plain shell makes up a session id for itself, which counts as none."""
    found: dict[tuple[str, str], Session] = {}

    def session_of(entry: Entry) -> Session:
        key = entry.text("agent_id"), entry.text("session_id")
        session = found.get(key) or found.setdefault(key, Session(*key, entry.moment, entry.moment))
        session.start, session.end = min(session.start, entry.moment), max(session.end, entry.moment)
        return session

    for entry in logged:
        if entry.text("agent_id") != identity.EXTERNAL:
            session_of(entry).changes += entry.topic == entries.CHANGE
    for file in activity.files(store, activity.day_folder(since)):
        for line in activity.lines(store, file):
            turn = entries.parse(line) if b'"turn_end"' in line else None
            if turn and turn.op == "turn_end" and turn.moment >= since:
                _add_turn(session_of(turn), turn.fields.get("payload"))
    named = [session for session in found.values() if session.id and not session.id.startswith("auto-")]
    return sorted(named, key=lambda session: -session.end)


def _add_turn(session: Session, payload: object) -> None:
    session.turns += 1
    if not isinstance(payload, dict):
        return
    if isinstance(model := payload.get("model"), str):
        session.models.add(model)
    if (tokens := _total(payload.get("usage"), "total_tokens")) is not None:
        session.tokens = (session.tokens or 0) + tokens
    if (cost := _total(payload.get("cost"), "total")) is not None:
        session.cost = (session.cost or 0) + cost


def _total(amounts: object, key: str) -> float | None:
    """Any program may write the log, so a payload can have any shape."""
    named = amounts if isinstance(amounts, dict) else {key: amounts}
    parts = [named[key]] if key in named else named.values()
    numbers = [part for part in parts if isinstance(part, int | float) and math.isfinite(part)]
    return sum(numbers) if numbers else None
