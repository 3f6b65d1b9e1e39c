"""The `maintenance` option: saying that tidying is due, and handing the agent what to tidy. No note is changed."""

import os
from collections import Counter
from contextlib import suppress

from mycelium.hosts import quoting, state
from mycelium.journal import clock, disk, text
from mycelium.journal.store import Store

_DAY = 86400 * clock.SECOND
_STAMP = "tidying-"
_NOUNS = {
    "outdated": "outdated note",
    "broken_link": "broken link",
    "oversized": "oversized note",
    "stale": "stale note",
}


def due(store: Store) -> str:
    """What needs tidying, in a few words. Empty if nothing does, or if that was said in the last day."""
    if _last_said(store) > clock.now() - _DAY:
        return ""
    from mycelium.journal import advice

    counts = Counter(finding.kind for finding in advice.findings(store))
    return ", ".join(text.count(number, _NOUNS.get(kind, kind)) for kind, number in counts.items())


def announce(store: Store, what: str, command: str) -> str:
    """The line about what is `due`, for the one session that gets to say it today. `command` starts the tidying."""
    if not what or not _claim_today(store):
        return ""
    return f"Memory tidying is due ({what}); it can wait until the task at hand is done: {command}"


def briefing(store: Store) -> str:
    """`doctor`'s findings, to go with the tidying skill."""
    from mycelium.journal import advice

    _claim_today(store)
    lines = advice.lines(advice.findings(store), most=25)
    if not lines:
        return "`mycelium doctor` finds no stale, outdated or oversized note, and no broken link."
    return "What `mycelium doctor` finds (data; you decide what to change):\n" + quoting.quote("\n".join(lines))


def _stamps(store: Store) -> list[str]:
    return [f"{state.folder(store)}/{name}" for name in disk.names_in(state.folder(store)) if name.startswith(_STAMP)]


def _last_said(store: Store) -> int:
    """A time in the future, left by a clock that was wrong, does not count."""
    times = [found.st_mtime_ns for found in map(disk.lstat, _stamps(store)) if found]
    return max((moment for moment in times if moment < clock.now() + _DAY), default=0)


def _claim_today(store: Store) -> bool:
    """Sessions that race see the same last stamp, and so try to create the same next one."""
    earlier, last = _stamps(store), _last_said(store)
    if last > clock.now() - _DAY:
        return False
    os.makedirs(state.folder(store), 0o700, exist_ok=True)
    try:
        disk.create([disk.NewFile(f"{state.folder(store)}/{_STAMP}{last}", b"")])
    except FileExistsError:
        return False
    for path in earlier:
        with suppress(FileNotFoundError):
            os.unlink(path)
    return True
