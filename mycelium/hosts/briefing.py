"""`history --since last` as an agent reads it at the start of a session: all that it needs, in about 2 KB."""

from collections import Counter

from mycelium import render
from mycelium.api import HISTORY_LIMIT, Journal
from mycelium.journal import entries, evolution, history, notes, text
from mycelium.journal.entries import Entry

# With the starter conventions and the hints, this comes to under 3 KB.
_NEWS_BYTES, _EARLIER_BYTES = 2000, 300
_RATIONALE_CHARS = 100
_ENTRIES_READ, _EARLIER_READ = 500, 50


def lines(journal: Journal) -> list[str]:
    """One line for each note, and for each other entry. What was left out, and what came before, are hints."""
    found = journal.history(since=history.LAST_VISIT, limit=_ENTRIES_READ)
    told = [entry for entry in found.entries if entry.text("kind") != evolution.DEFINITION]
    counts = Counter(map(_subject, told))
    latest = {_subject(entry): entry for entry in reversed(told)}
    news = [
        render.entry_line(latest[subject], _RATIONALE_CHARS) + (f" (+{count - 1} earlier)" if count > 1 else "")
        for subject, count in counts.items()
    ]
    shown = _fitting(news[:HISTORY_LIMIT], _NEWS_BYTES)
    if len(shown) < len(news) or found.truncated:
        journal.store.notify("older entries were left out; `history --since last --limit 100` shows each in full")
    elif earlier := _changed_before(journal, found.entries):
        lead = "before that" if shown else "nothing is new since your last session; before that"
        journal.store.notify(f"{lead}, the notes changed last were {', '.join(earlier)}")
    elif not shown:
        journal.store.notify(render.NO_ENTRIES)
    return shown


def _subject(entry: Entry) -> object:
    return entry.path if entry.topic == entries.CHANGE else (entry.file, entry.line)


def _changed_before(journal: Journal, news: list[Entry]) -> list[str]:
    """A new session does not remember its own last one, so it is told where that left off."""
    known = {entry.path for entry in news if entry.topic == entries.CHANGE}
    recent = journal.history(limit=len(news) + _EARLIER_READ).entries
    changed = dict.fromkeys(entry.path for entry in recent if entry.topic == entries.CHANGE)
    left = [text.one_line(path) for path in changed if path not in known and notes.is_there(journal.store, path)]
    return _fitting(left, _EARLIER_BYTES)


def _fitting(items: list[str], room: int) -> list[str]:
    return text.fitting(items, room, lambda item: len(item.encode()))
