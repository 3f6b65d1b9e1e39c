"""The `nudge` option: a reminder to save, every N prompts without a write and after a compaction."""

from mycelium.hosts import state
from mycelium.journal import clock, entries, logindex, settings, text
from mycelium.journal.store import Store

_ADVICE = "if you have learned something that a later session would need, save it with `mycelium append PATH`."


def before_prompt(store: Store) -> str:
    """Count a prompt. Returns the reminder if this is the Nth since the session last wrote or was reminded."""
    if not settings.is_on(store, "nudge"):
        return ""
    saved = state.read(store, "nudge")
    count, last_prompt = map(int, saved) if len(saved) == 2 and all(map(str.isdecimal, saved)) else (0, 0)
    now = clock.now()
    count = 1 if count and _has_written(store, last_prompt) else count + 1
    is_due = count >= int(settings.get(store, "nudge"))
    state.save(store, "nudge", [str(0 if is_due else count), str(now)])
    return _reminder(f"{text.count(count, 'prompt')} with nothing saved") if is_due else ""


def after_compaction(store: Store) -> str:
    """The reminder, which also starts the count again."""
    if not settings.is_on(store, "nudge"):
        return ""
    state.save(store, "nudge", [])
    return _reminder("The conversation was just compacted")


def _reminder(occasion: str) -> str:
    return f"{occasion}: {_ADVICE}"


def _has_written(store: Store, since: int) -> bool:
    def is_ours(entry: entries.Entry) -> bool:
        is_deliberate = entry.action in ("write", "append", "edit", "restore", "evolve") or (
            entry.op == "external_write" and entry.text("agent_id") == store.identity.agent_id  # the host's file tool
        )
        return is_deliberate and entry.text("session_id") == store.identity.session_id

    topics = [entries.CHANGE, entries.EVOLVE]
    return logindex.consult(store, lambda log: any(map(is_ours, log.entries(topics, since))), recent_only=True)
