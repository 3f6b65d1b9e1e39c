"""The `maintenance` option: saying that tidying is due, and handing the agent what to tidy. No note is changed."""

import os
import time
from collections import Counter
from concurrent.futures import Future
from contextlib import suppress

from mycelium.hosts import background, detached, quoting, state
from mycelium.journal import clock, disk, entries, logindex, text
from mycelium.journal.store import Store

_WAIT_SECONDS = 1.0  # from the start of the look, so that later prompts never wait
_HOOK_WAIT_SECONDS = 3.0
_LEFT_ALONE_DAYS = 30
_STAMP = "tidying-"
_NOUNS = {
    "outdated": "outdated note",
    "broken_link": "broken link",
    "oversized": "oversized note",
    "stale": "stale note",
}


class Reminder:
    """Looks for what needs tidying in the background, now and then once a day, since that reads every note."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._outcome: Future[str] | None = None
        self._look()

    def take(self) -> str:
        """The line, for the one session that gets to say it today. Empty while the answer is not in."""
        if self._looked_at < clock.now() - clock.DAY:
            self._look()
        outcome, self._outcome = self._outcome, None
        if outcome is None:
            return ""
        due = background.result_within(outcome, self._began + _WAIT_SECONDS - time.monotonic())
        if due is None:
            self._outcome = outcome
        return _line(self._store, due, "`/mycelium maintain` starts it")

    def _look(self) -> None:
        last_said = _last_said(self._store)
        is_too_soon = last_said > clock.now() - clock.DAY
        self._looked_at, self._began = last_said if is_too_soon else clock.now(), time.monotonic()
        self._outcome = None if is_too_soon else background.start(lambda: _due(self._store))


def line_for_hook(store: Store) -> str:
    """A hook has no later prompt to leave a slow look for, so that one leaves its answer for the next session."""
    if _last_said(store) > clock.now() - clock.DAY:
        return ""
    answer = f"{state.folder(store)}/due"

    def look() -> str:
        if left := disk.lstat(answer):
            due = disk.read(answer).decode(errors="replace")
            if due and _last_tidied(store) < left.st_mtime_ns:
                return due
            if not due and abs(clock.now() - left.st_mtime_ns) < clock.DAY:  # nothing was due, or the look is still on
                return ""
        began = time.monotonic()
        state.make_folder(store)
        disk.replace(answer, b"")
        due = _due(store)
        if due or time.monotonic() - began > _WAIT_SECONDS:
            disk.replace(answer, due.encode())
        else:
            disk.remove(answer)
        return due

    if due := detached.run(store, look, _HOOK_WAIT_SECONDS):
        disk.remove(answer)
    return _line(store, due, "`mycelium doctor` lists what to look at")


def _line(store: Store, due: str | None, next_step: str) -> str:
    if not due or not _claim_today(store):
        return ""
    return f"Memory tidying is due ({due}). It can wait for a pause in the work; {next_step}."


def _last_tidied(store: Store) -> int:
    def latest(log: logindex.LogView) -> int:
        recent = log.entries([entries.REMARK], clock.now() - _LEFT_ALONE_DAYS * clock.DAY, b'"tidied"')
        return next((entry.moment for entry in recent if entry.op == "tidied"), 0)

    return logindex.consult(store, latest)


def _due(store: Store) -> str:
    from mycelium.journal import advice

    tidied = _last_tidied(store)
    if tidied > clock.now() - clock.DAY:
        return ""
    # An old or long note that a recent tidying left alone was meant to stay.
    settled = ("stale", "oversized") if tidied else ()
    counts = Counter(finding.kind for finding in advice.findings(store) if finding.kind not in settled)
    return ", ".join(text.count(number, _NOUNS.get(kind, kind)) for kind, number in counts.items())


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
    stamps = [disk.lstat(path) for path in _stamps(store)]
    if None in stamps:  # another session has just replaced one
        return _last_said(store)
    times = [found.st_mtime_ns for found in stamps if found]
    return max((moment for moment in times if moment < clock.now() + clock.DAY), default=0)


def _claim_today(store: Store) -> bool:
    """Sessions that race see the same last stamp, and so try to create the same next one."""
    earlier, last = _stamps(store), _last_said(store)
    if last > clock.now() - clock.DAY:
        return False
    state.make_folder(store)
    try:
        disk.create([disk.NewFile(f"{state.folder(store)}/{_STAMP}{last}", b"")])
    except FileExistsError:
        return False
    for path in earlier:
        with suppress(FileNotFoundError):
            os.unlink(path)
    return True
