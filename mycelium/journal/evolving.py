"""Recording and retiring evolve entries."""

from typing import NamedTuple

from mycelium.journal import clock, entries, evolution, limits, text, transaction
from mycelium.journal.errors import Refused
from mycelium.journal.evolution import BUILT_IN, DEFINITION, RETIRED, Event, Evolution
from mycelium.journal.store import Store
from mycelium.journal.terms import Terms
from mycelium.journal.transaction import Transaction

_KIND_CHARS = 64


class Recorded(NamedTuple):
    id: str
    supersedes: str


def record(store: Store, kind: str, terms: Terms, target: str, supersedes: str, definition: str) -> Recorded:
    """Without `supersedes`, an entry replaces the active one of the same kind and target."""
    _check_kind(kind)
    _check_terms(terms, "it holds the rule, lesson or question itself")
    for what, value, limit in (
        ("--target", target, limits.LABEL_BYTES),
        ("--kind-definition", definition, limits.RATIONALE_BYTES),
    ):
        limits.check_text(what, value, limit)
        terms.screen(what, value.encode())
    with transaction.begin(store) as current:
        known = evolution.load(store)
        if not definition and kind not in BUILT_IN and all(event.kind != kind for event in known.events):
            raise Refused(f"the first use of kind {kind!r} needs --kind-definition; built in: {', '.join(BUILT_IN)}")
        if supersedes:
            _require(known, "--supersedes", supersedes)
        elif target:
            supersedes = _last_id(known.active(), kind, target)
        new = [
            {"kind": kind, "target": target, "supersedes": supersedes, "kind_definition": definition, **terms.details()}
        ]
        if definition:
            replaced = _last_id(known.events, DEFINITION, kind)
            new.append(
                {
                    "kind": DEFINITION,
                    "target": kind,
                    "supersedes": replaced,
                    **terms._replace(rationale=definition).details(),
                }
            )
        return Recorded(_log(current, known, new), supersedes)


def retire(store: Store, retired_id: str, terms: Terms) -> Recorded:
    """End an entry without putting another in its place."""
    _check_terms(terms, "it says why the entry ends")
    with transaction.begin(store) as current:
        known = evolution.load(store)
        event = _require(known, "--retire", retired_id)
        if all(other.id != event.id for other in known.active()):
            raise Refused(f"{retired_id} is not active; see `mycelium evolve --active`")
        fields = {"kind": RETIRED, "target": event.target, "supersedes": event.id, **terms.details()}
        return Recorded(_log(current, known, [fields]), event.id)


def _check_kind(kind: str) -> None:
    plain = kind.isascii() and all(char.isalnum() or char in "_-" for char in kind)
    if not plain or not 0 < len(kind) <= _KIND_CHARS:
        raise Refused(f"a kind is 1 to {_KIND_CHARS} letters, digits, '_' or '-'; built in: {', '.join(BUILT_IN)}")
    if kind.startswith("_"):
        raise Refused(f"kinds that start with '_' are reserved; choose another name than {kind!r}")


def _check_terms(terms: Terms, use: str) -> None:
    if not terms.rationale:
        raise Refused(f"--rationale is required; {use}")
    terms.check()


def _require(known: Evolution, option: str, wanted: str) -> Event:
    for event in known.events:
        if event.id == wanted:
            return event
    raise Refused(f"{option} {text.clip(wanted, 40)!r}: no such evolve entry; see `mycelium evolve --active`")


def _last_id(events: list[Event], kind: str, target: str) -> str:
    return next((event.id for event in reversed(events) if (event.kind, event.target) == (kind, target)), "")


def _log(current: Transaction, known: Evolution, new: list[dict[str, str]]) -> str:
    """Log the entries in one append, under ids above all others. Returns the first id."""
    last_id = next((event.id for event in reversed(known.events) if clock.is_ulid(event.id)), "")
    moment = current.now()
    composed = []
    for fields in new:
        last_id = clock.ulid(moment, after=last_id)
        composed.append(entries.compose(moment, current.store.identity, {"op": "evolve", "id": last_id, **fields}))
    current.log(composed)
    return composed[0].text("id")
