"""Who did what, when and why: the log, merged across agents and filtered."""

import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile
from typing import NamedTuple

from mycelium.journal import activity, clock, disk, entries, limits, logindex, notes, past, paths, versions
from mycelium.journal.entries import CHANGE, EVOLVE, REMARK, SESSION, Entry
from mycelium.journal.errors import MyceliumError
from mycelium.journal.logindex import LogView
from mycelium.journal.notes import ABSENT
from mycelium.journal.store import Store

LAST_VISIT = "last"
_POLL_SECONDS = 0.1
_PATCH_CHARS = 4000


class Selection(NamedTuple):
    """Which entries are wanted. Empty text means any."""

    path: str = ""
    since: str = ""
    agent: str = ""
    session: str = ""
    op: str = ""
    events: bool = False

    def admits(self, entry: Entry) -> bool:
        return (
            (self.op in (entry.op, entry.action) if self.op else self.events or entry.topic < SESSION)
            and self.agent in ("", entry.text("agent_id"))
            and self.session in ("", entry.text("session_id"))
        )


def asks_for_briefing(wanted: Selection, *, patch: bool, form: str, is_limited: bool) -> bool:
    """`--since last` alone does. Any other option asks for the entries in full."""
    return wanted == Selection(since=LAST_VISIT) and form == "text" and not patch and not is_limited


class History(NamedTuple):
    entries: list[Entry]  # newest first
    truncated: bool


def select(store: Store, wanted: Selection, limit: int) -> History:
    limits.check_count(limit)
    path = paths.parse_place(wanted.path)
    since = 0 if wanted.since in ("", LAST_VISIT) else clock.parse_since(wanted.since)

    def answer(log: LogView) -> list[Entry]:
        start = _last_visit(store, log) if wanted.since == LAST_VISIT else since
        found: Iterable[Entry]
        if path and not notes.is_folder(store, path) and next(log.naming(path), None):
            found = takewhile(lambda entry: entry.moment >= start, past.trail(log, path))
        else:
            if wanted.op in entries.EVENT_OPS or (wanted.events and not wanted.op):
                found = activity.newest_first(store, start)
            else:
                topics = [CHANGE, EVOLVE, REMARK, *([SESSION] if wanted.op else [])]
                found = log.entries(topics, start, _clue(wanted.session or wanted.agent or wanted.op or path))
            found = (entry for entry in found if _touches(entry, path))
        return list(islice(filter(wanted.admits, found), min(limit, 2**62) + 1))

    found = logindex.consult(store, answer)
    return History(found[:limit], len(found) > limit)


def _clue(value: str) -> bytes:
    """Bytes that every line with this value holds, however its writer escaped or spelled the rest."""
    return "".join(takewhile(lambda char: char.isascii() and (char.isalnum() or char in "._-"), value)).encode()


def _touches(entry: Entry, folder: str) -> bool:
    return not folder or paths.is_within(entry.path, folder) or paths.is_within(entry.source, folder)


def _last_visit(store: Store, log: LogView) -> int:
    """Just after this agent's last entry from before its present session began or resumed."""
    agent, session = store.identity
    starts = (
        entry.moment
        for entry in log.entries([SESSION], containing=_clue(session))
        if entry.text("session_id") == session and entry.op not in ("session_shutdown", "session_reload")
    )
    began = next(starts, None)
    for entry in log.entries([CHANGE, EVOLVE, REMARK, SESSION], containing=_clue(agent)):
        is_earlier = entry.moment < began if began else entry.text("session_id") != session
        if is_earlier and entry.text("agent_id") == agent:
            return entry.moment + 1
    return 0


def follow(store: Store, wanted: Selection, limit: int | None = None) -> Iterator[Entry]:
    """The latest `limit` entries, oldest first, and then each one that is logged after this call."""
    from_day = activity.day_folder(clock.now() - clock.DAY)
    tails = {name: _Tail().advanced(store, name)[0] for name in activity.files(store, from_day)}
    latest = [] if limit is None else select(store, wanted, limit).entries
    return chain(reversed(latest), _newly_logged(store, wanted, from_day, tails, latest))


def _newly_logged(
    store: Store, wanted: Selection, from_day: str, tails: dict[str, "_Tail"], latest: list[Entry]
) -> Iterator[Entry]:
    shown = set(map(past.place, latest))
    followed = {paths.parse_place(wanted.path)}
    while True:
        time.sleep(_POLL_SECONDS)
        batches = []
        for name, found in activity.files(store, from_day).items():
            tail = tails.get(name, _Tail())
            if (found.st_ino, found.st_size) != (tail.inode, tail.offset):
                tails[name], new = tail.advanced(store, name)
                batches.append(new)
        for entry in sorted(chain(*batches), key=past.place):
            if any(_touches(entry, path) for path in followed):
                if entry.source in followed and entry.source:
                    followed.add(entry.path)
                if wanted.admits(entry) and past.place(entry) not in shown:
                    yield entry


class _Tail(NamedTuple):
    """How far a log file has been read. The count of lines holds even when `forget` replaces the file."""

    inode: int = 0
    offset: int = 0
    lines: int = 0

    def advanced(self, store: Store, name: str) -> tuple["_Tail", list[Entry]]:
        found = disk.lstat(store.at(name))
        if found is None:
            return self, []
        _, offset, number = self if found.st_ino == self.inode and found.st_size >= self.offset else _Tail()
        new = []
        for line in takewhile(lambda line: line.endswith(b"\n"), activity.lines(store, name, offset)):
            offset, number = offset + len(line), number + 1
            if number > self.lines and (entry := entries.parse(line, name, number)):
                new.append(entry)
        return _Tail(found.st_ino, offset, number), new


def patch(store: Store, entry: Entry, most_chars: int = _PATCH_CHARS) -> str:
    """What a change did to its note, as a diff. Empty for any other entry, and for a move."""
    from mycelium.journal import diffs

    if entry.topic != CHANGE or entry.op in ("mv", "forget"):
        return ""
    sides = [_content(store, entry, version) for version in (entry.text("prior_version"), entry.text("version"))]
    if sides[0] is None or sides[1] is None:
        return "(no diff: a version is not stored on this machine)\n"
    return diffs.unified(sides[0], sides[1], most_chars)


def _content(store: Store, entry: Entry, version: str) -> bytes | None:
    if version in ("", ABSENT):
        return b""
    content = versions.get(store, version)
    if content is None and entry.path:  # the Go tool stores no versions, but the note may still be this one
        try:
            note = notes.load(store, entry.path)
        except MyceliumError:
            return None
        return note.content if note.version == version else None
    return content
