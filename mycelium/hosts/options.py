"""The options for a host that starts a process for each hook. With an option off, nothing of it is imported.

The journal's identity must be the session's. Each function returns text for the model, often empty.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from mycelium.api import Journal
from mycelium.journal import settings
from mycelium.journal.errors import MyceliumError

if TYPE_CHECKING:
    from mycelium.hosts.capture import Conversation


def at_session_start(journal: Journal, folder: str, host: str, room: int, *, compacted: bool = False) -> str:
    """Reminders, then what hosts other than `host` remember, in at most `room` characters."""
    store = journal.store

    def after_compaction() -> str:
        from mycelium.hosts import nudge

        return _reminder(nudge.after_compaction(store)) if compacted else ""

    def tidying() -> str:
        from mycelium.hosts import maintenance

        return _reminder(maintenance.line_for_hook(store))

    def of_peers() -> str:
        from mycelium.hosts import peer_files, peers

        others = [other for other in peer_files.HOSTS if other != host]
        return peers.load(folder, min(room - len(reminders) - 1, peers.BUDGET_CHARS), others, notify=store.notify).text

    reminders = _joined(_attempt(journal, "nudge", after_compaction), _attempt(journal, "maintenance", tidying))
    return _joined(reminders if len(reminders) <= room else "", _attempt(journal, "peers", of_peers))


def before_prompt(journal: Journal, prompt: str) -> str:
    """Recalled passages and the nudge: at most 1,750 characters."""
    store = journal.store

    def recalled() -> str:
        from mycelium.hosts import detached, recall, state

        seen = state.read(store, "recall")
        # A thread would end with the hook, and an index that is far behind would never catch up.
        found = detached.run(store, lambda: recall.for_prompt(store, prompt, seen), recall.WAIT_SECONDS)
        passages, keys = found or recall.NOTHING
        if keys:
            state.save(store, "recall", [*seen, *keys])
        return passages

    def nudged() -> str:
        from mycelium.hosts import nudge

        return _reminder(nudge.before_prompt(store))

    return _joined(_attempt(journal, "recall", recalled), _attempt(journal, "nudge", nudged))


def keep_conversation(journal: Journal, read: Callable[[], "Conversation"]) -> None:
    """At compaction and at the session's end. `read` is called only if `capture` is on."""

    def keep() -> str:
        from mycelium.hosts import capture

        return capture.capture(journal.store, read()).reason

    _attempt(journal, "capture", keep)


def _attempt(journal: Journal, option: str, work: Callable[[], str]) -> str:
    """Do an option's work if it is on. Its failure is told to the user, and stops neither the host nor another."""
    try:
        return work() if settings.is_on(journal.store, option) else ""
    except (MyceliumError, OSError) as error:
        journal.store.notify(f"{option} was skipped: {error}")
        return ""


def _reminder(line: str) -> str:
    from mycelium.hosts import quoting

    return line and quoting.reminder(line)


def _joined(*parts: str) -> str:
    return "\n".join(filter(None, parts))
