"""The `peers` option for the further projects that Claude Code's file tools touch. Codex names no path to a hook."""

import os

import portalocker

from mycelium.hosts import peer_files, peers, state
from mycelium.journal import disk, text
from mycelium.journal.store import Store

_OPTION = "peers"


def begin(store: Store, folder: str, given: str, *, is_resumed: bool) -> None:
    """Count what the session's start gave against the budget. Only a resumed session still holds the rest."""
    earlier = _spent(store) if is_resumed else {}
    _save(store, earlier | {peer_files.project_of(folder): text.utf16_length(given)})


def touched(store: Store, path: str, room: int) -> str:
    """What is remembered about the project around a path, once, in at most `room` characters."""
    state.make_folder(store)
    with disk.opened(state.folder(store)) as folder:
        portalocker.lock(folder, portalocker.LOCK_EX)  # the hooks of parallel tool calls run at once
        spent = _spent(store)
        beyond_room = max(0, peers.BUDGET_CHARS - sum(spent.values()) - room)
        # Claude Code loads its own memory of the working folder, which may be its one memory for every project.
        labels = [label for project in spent for label in peers.load(project).labels]
        loaded = peers.load_touched(path, spent | {"": beyond_room}, store.notify, labels)
        if loaded.text:
            _save(store, spent | {loaded.project: text.utf16_length(loaded.text)})
    return loaded.text


def _spent(store: Store) -> dict[str, int]:
    try:
        pairs = (word.split(":") for word in state.read(store, _OPTION))
        return {os.fsdecode(bytes.fromhex(project)): int(chars) for project, chars in pairs}
    except ValueError:
        return {}


def _save(store: Store, spent: dict[str, int]) -> None:
    state.save(store, _OPTION, [f"{os.fsencode(project).hex()}:{chars}" for project, chars in spent.items()])
