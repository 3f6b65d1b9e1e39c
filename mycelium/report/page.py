"""Putting the report together, and saving it where only its owner can read it."""

import base64
import hashlib
import os
from importlib import resources

import jinja2
from markupsafe import Markup

from mycelium.journal import clock, disk, entries, evolution, logindex, paths, text
from mycelium.journal.errors import BadInput
from mycelium.journal.store import Store
from mycelium.report import activity, contents, markup
from mycelium.report.location import usual_place

_MOST_SESSIONS, _MOST_EVENTS = 100, 150
_GROUPS = {"question": "Open questions", "convention": "Conventions", "lesson": "Lessons"}


def write(store: Store, since: str = "", output: str | None = None) -> str:
    """Write the page, by default into the user's cache. Returns its path."""
    path = os.path.realpath(output or usual_place(store))
    if paths.is_within(path, store.root):
        raise BadInput(f"{output or path} is inside the journal; choose a place outside it")
    if os.path.exists(path) and not os.path.isfile(path):
        raise BadInput(f"{output} is not a file; give a name such as report.html")
    html = compose(store, clock.parse_since(since) if since else 0).encode(errors="backslashreplace")
    if output is None:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    elif not os.path.isdir(os.path.dirname(path)):
        raise BadInput(f"there is no folder {os.path.dirname(path)}; create it first")
    if os.path.exists(path):
        os.chmod(path, 0o600)  # a replaced file keeps its mode
    disk.replace(path, html)
    return path


def compose(store: Store, since: int) -> str:
    topics = [entries.CHANGE, entries.EVOLVE, entries.REMARK, entries.SESSION]
    logged = logindex.consult(store, lambda log: list(log.entries(topics, since)))
    told = [entry for entry in logged if entry.topic != entries.SESSION]
    changes = [entry for entry in told if entry.topic != entries.EVOLVE]
    sessions = activity.sessions(store, logged, since)
    shown_notes, note_count = contents.recent_notes(store, since)
    anchors = {note.path: f"note-{number}" for number, note in enumerate(shown_notes)}
    active = sorted(evolution.load(store).active(), key=lambda event: event.id, reverse=True)
    groups = {title: [event for event in active if event.kind == kind] for kind, title in _GROUPS.items()}
    groups["Other entries"] = [event for event in active if event.kind not in _GROUPS]
    style, script = _asset("page.css"), _asset("page.js")
    return _template().render(
        journal=contents.typed_root(store),
        made=clock.now(),
        since=since,
        chart=activity.chart(told),
        groups={title: events for title, events in groups.items() if events},
        most_events=_MOST_EVENTS,
        active_count=len(active),
        changes=[contents.change(store, entry) for entry in changes[: contents.MOST_CHANGES]],
        change_count=len(changes),
        notes=shown_notes,
        note_count=note_count,
        anchors=anchors,
        rendered=lambda note: markup.render(note.path, note.body, anchors),
        sessions=sessions[:_MOST_SESSIONS],
        session_count=len(sessions),
        tokens=_sum([session.tokens for session in sessions]),
        cost=_sum([session.cost for session in sessions]),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; base-uri 'none'; style-src {_digest(style)}; script-src {_digest(script)}",
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {
        "day": clock.format_time,
        "minute": lambda moment: clock.format_time(moment, "%Y-%m-%d %H:%M"),
        "number": lambda number: "–" if number is None else f"{number:,.0f}",
        "dollars": lambda cost: "–" if cost is None else f"${cost:,.{4 if 0 < cost < 0.1 else 2}f}",
        "short": _short,
    }
    return environment.from_string(_asset("page.html"))


def _short(value: str, width: int = 200) -> str:
    return text.escape_controls(text.clip(value, width))


def _sum(amounts: list[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None


def _asset(name: str) -> str:
    return resources.files("mycelium.report").joinpath(name).read_text(encoding="utf-8")


def _digest(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"
