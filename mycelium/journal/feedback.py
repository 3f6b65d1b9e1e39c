"""`log outdated --path P` and `log helpful --path P`: a verdict on a note, which stands until the note next changes."""

from mycelium.journal import disk, entries, notes
from mycelium.journal.entries import Entry
from mycelium.journal.errors import MyceliumError
from mycelium.journal.logindex import LogView
from mycelium.journal.paths import NotePath
from mycelium.journal.store import Store

OUTDATED, HELPFUL = entries.VERDICT_OPS


def standing(store: Store, log: LogView) -> dict[str, str]:
    """The latest verdict on each note that has not changed since. A verdict moves with its note."""
    given = [
        entry
        for verdict in entries.VERDICT_OPS
        for entry in log.entries([entries.REMARK], containing=verdict.encode())
        if entry.op == verdict and entry.path
    ]
    latest = {entry.path: entry for entry in sorted(given, key=lambda entry: (entry.moment, entry.line))}
    verdicts: dict[str, str] = {}
    for entry in sorted(latest.values(), key=lambda entry: entry.moment):
        if path := _follow(store, log, entry):
            verdicts[path] = entry.op
    return verdicts


def _follow(store: Store, log: LogView, verdict: Entry) -> NotePath | None:
    """Where the judged note is now, unless it has changed."""
    path, moment = verdict.path, verdict.moment
    changes = _changes(log, path)
    version = next((change.version_at(path) for change in reversed(changes) if change.moment <= moment), "")
    while change := next((change for change in changes if change.moment > moment), None):
        if change.op == "mv" and change.source == path:
            path = change.path
            changes = _changes(log, path)
        elif change.op == "external_write" and _was_last_written_before(store, path, verdict.moment):
            version = change.version_at(path)  # an earlier edit, which was noticed late
        elif change.version_at(path) != version:
            return None
        moment = change.moment
    try:
        found = disk.lstat(store.resolve(path))
        if found is None:
            return None
        # The note's times settle most cases. A touch, a checkout or a copy moves them, so then its content decides.
        is_same = _was_last_written_before(store, path, verdict.moment) or notes.load(store, path).version == version
    except (OSError, MyceliumError):
        return None
    return path if is_same else None


def _changes(log: LogView, path: str) -> list[Entry]:
    return [entry for entry in log.naming(path) if entry.topic == entries.CHANGE][::-1]


def _was_last_written_before(store: Store, path: str, moment: int) -> bool:
    found = disk.lstat(store.at(path))
    return found is not None and found.st_mtime_ns <= moment
