"""What each side's log has that the other's lacks."""

from collections.abc import Iterator
from typing import NamedTuple

from mycelium.journal import disk, entries, forgotten, logunion
from mycelium.journal.entries import Entry
from mycelium.journal.forgotten import Forgotten
from mycelium.journal.store import Store
from mycelium.sync import rules, survey
from mycelium.sync.repository import Blobs, blob_id
from mycelium.sync.state import State


class News(NamedTuple):
    """The remote's entries that are not here yet."""

    erased: Forgotten  # what has been kept out of them
    lines: dict[str, bytes | None]  # by log file; None for the whole of the remote's
    changes: list[Entry]  # those that only the journal itself logs
    total: int


def arriving(store: Store, base: dict[str, str], theirs: dict[str, str], blobs: Blobs) -> News:
    """It needs no lock, since no other writer can add these entries."""
    erased, total = forgotten.load(store), 0
    lines: dict[str, bytes | None] = {}
    changes: list[Entry] = []
    for file, blob in theirs.items():
        if rules.is_log(file) and base.get(file) != blob:
            offered = blobs.require(blob)
            added = logunion.additions(_local(store, file), erased.blank_log(offered))
            if new := [*added.new, *added.reworded.values()]:
                content = logunion.as_lines(new)
                lines[file] = None if content == offered else content
                changes += [entry for entry in added.new if entry.op in entries.RESERVED_OPS]
                total += len(new)
                if hint := rules.marker_hint(f"the remote's {file}", offered):
                    store.notify(hint)
    return News(erased, lines, changes, total)


def unsent(store: Store, state: State, theirs: dict[str, str], blobs: Blobs) -> Iterator[Entry]:
    for file in survey.changed_logs(store, state):
        ours, blob = _local(store, file), theirs.get(file)
        if blob_id(ours) != blob:
            yield from logunion.additions(blobs.require(blob) if blob else b"", ours).new


def _local(store: Store, file: str) -> bytes:
    location = store.resolve(file)
    return disk.read(location) if disk.lstat(location) else b""
