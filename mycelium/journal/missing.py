"""What to tell someone who named a note that is not there."""

import posixpath

from mycelium.journal import logindex, notes, past, paths, text
from mycelium.journal.paths import NotePath
from mycelium.journal.store import Store, silent

_MOST_NAMED = 3


def next_step(store: Store, path: NotePath) -> str:
    if other := notes.look_alike_of(store, path):
        return f"did you mean {other}?"
    last = logindex.consult(store, lambda log: log.last_change(path) and past.last_change_onward(log, path))
    if last and last.op != "forget":
        who = text.clip(last.text("agent_id"), 128)
        if last.path != path and notes.is_there(store, last.path):
            return f"it was moved to {last.path}"
        removal = f"{who} removed it" if last.op == "rm" else "it was removed"
        return f"{removal}, and `mycelium restore {last.path}` brings it back"
    similar = _named_alike(store, path)
    return f"did you mean {' or '.join(similar)}?" if similar else "see `mycelium ls --recursive`"


def _named_alike(store: Store, path: NotePath) -> list[str]:
    """Notes of the same name but for the folder or the extension, those in the same folder first."""
    wanted = _stem(posixpath.basename(path))
    walked = notes.walk(store, passed_over=silent)
    found: list[str] = [other for other, entry in walked if _stem(entry.name) == wanted]
    beside = [other for other in found if posixpath.dirname(other) == posixpath.dirname(path)]
    return (beside or found)[:_MOST_NAMED]


def _stem(name: str) -> str:
    return paths.look_alike(name.rpartition(".")[0] or name)
