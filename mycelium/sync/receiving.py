"""Merging the remote's files into the journal. It all happens under the lock, from git data that is already here."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from mycelium.journal import activity, arrivals, disk, entries, forgotten, logunion, notes, seed
from mycelium.journal.arrivals import Arrival
from mycelium.journal.entries import Entry
from mycelium.journal.notes import ABSENT, Note
from mycelium.journal.transaction import Transaction
from mycelium.sync import accounting, rules, settling, survey
from mycelium.sync import state as states
from mycelium.sync.git import LocalError
from mycelium.sync.placing import Conflict, Obstacle, Placed, Placer
from mycelium.sync.repository import ReadBlob, blob_id
from mycelium.sync.settling import Outcome, Story
from mycelium.sync.state import State


class Received(NamedTuple):
    notes: dict[str, Placed]
    entries: int
    conflicts: list[Conflict]  # those that other machines settled, too
    held: dict[str, str]  # what could not be applied, and why


def receive(current: Transaction, state: State, theirs: dict[str, str], read: ReadBlob, *, related: bool) -> Received:
    """Merge `theirs`, a blob for each path, and save `state` with it.

    Unless the remote's history is `related` to the base, its lacking a note or a line says nothing. The two logs then
    tell which side has changed what.
    """
    try:
        return _Merge(current, state, theirs, read, related).run()
    except BaseException:
        with suppress(OSError):
            arrivals.finish(current.store)
        raise


class _Merge:
    def __init__(
        self, current: Transaction, state: State, theirs: dict[str, str], read: ReadBlob, related: bool
    ) -> None:
        self._current, self._store, self._state = current, current.store, state
        self._theirs, self._read, self._related = theirs, read, related
        self._base = dict(state.base)
        if not related:
            state.base, state.stamps = {}, {}
        self._erased = forgotten.load(self._store)
        self._arrival = Arrival(self._store)
        self._placer = Placer(self._store, self._arrival)
        self._held: dict[str, str] = {}
        self._versions: dict[str, str] = {}  # of the notes here, before the merge
        self._arriving: list[Entry] = []  # changes and conflicts only
        self._entries = 0

    def run(self) -> Received:
        state = self._state
        differing = sorted({path for path, _ in state.base.items() ^ self._theirs.items()})
        for file in filter(rules.is_log, differing):
            self._receive_log(file)
        there = Story(self._arriving)
        touched = {
            path for path in (*differing, *there.changed) if not rules.is_log(path) and not rules.objection(path)
        }
        self._adopt(touched)
        here = Story(self._unsent())
        self._adopt({path for origin, path in here.moves.items() if origin in touched and not rules.objection(path)})
        pending = {path for path in touched if path in self._versions}
        followed = self._follow_renames(here, there)
        for path in sorted(pending - followed, key=lambda path: (path in self._theirs, path)):
            self._settle(path, path, path, here, there)
        state.held = sorted(self._held)
        for path in differing:
            if path not in self._held:
                state.rebase(path, self._theirs.get(path, ""))
            elif self._related and path in self._base:
                state.rebase(path, self._base[path])
        own = accounting.entries_for(self._current, self._placer, self._versions, self._arriving, self._held)
        for file, group in groupby(sorted(own, key=activity.file_for), activity.file_for):
            self._arrival.log(file, group)
        self._arrival.record(states.PATH, state.encode())
        self._arrival.land()
        elsewhere = [conflict for entry in self._arriving if self._related and (conflict := _conflict_in(entry))]
        held = {path: why for path, why in self._held.items() if why}
        return Received(self._placer.placed, self._entries, elsewhere + self._placer.conflicts, held)

    def _blob(self, blob: str) -> bytes:
        content = self._read(blob)
        if content is None:
            raise LocalError("the copy of the remote's history lacks a file")
        return content

    def _local_log(self, file: str) -> bytes:
        location = self._store.resolve(file)
        return disk.read(location) if disk.lstat(location) else b""

    def _receive_log(self, file: str) -> None:
        if file in self._theirs:
            offered = self._blob(self._theirs[file])
            added = logunion.additions(
                self._local_log(file), self._erased.blank_log(offered) if self._erased else offered
            )
            if added:
                new = [*added.new, *added.reworded.values()]
                self._arrival.log(file, new)
                self._entries += len(new)
                kept = (entry for entry in added.new if entry.op in entries.RESERVED_OPS)
                self._arriving += [entry._replace(file=file) for entry in kept]

    def _unsent(self) -> Iterator[Entry]:
        for file in survey.changed_logs(self._store, self._state):
            ours, blob = self._local_log(file), self._theirs.get(file)
            if blob_id(ours) != blob:
                yield from logunion.additions(self._blob(blob) if blob else b"", ours).new

    def _adopt(self, wanted: set[str]) -> None:
        """Store what may be replaced, and log the hand edits among it."""

        def load() -> Iterator[Note]:
            for path in sorted(wanted - self._versions.keys()):
                try:
                    yield self._placer.load(path)
                except Obstacle as obstacle:
                    self._held[path] = str(obstacle)

        for batch in notes.in_batches(load()):
            self._current.adopt(batch)
            self._versions |= {note.path: note.version for note in batch}

    def _follow_renames(self, here: Story, there: Story) -> set[str]:
        """Settle each note that one side moved and the other changed. Returns the paths that this dealt with."""
        done: set[str] = set()
        for origin in sorted(self._base.keys() & (here.moves.keys() ^ there.moves.keys())):
            ours, theirs = here.moves.get(origin, origin), there.moves.get(origin, origin)
            new_name = theirs if ours == origin else ours
            if not {origin, new_name} <= self._versions.keys() or new_name in self._base or done & {origin, new_name}:
                continue
            is_here = {path for path in (origin, new_name) if self._versions[path] != ABSENT}
            is_there = {path for path in (origin, new_name) if path in self._theirs}
            is_forgotten = origin in here.forgotten | there.forgotten
            is_plain = (is_here, is_there) == ({ours}, {theirs}) and self._related
            if (is_plain or (is_forgotten and is_here <= {ours} and is_there <= {theirs})) and (
                self._state.private or not (rules.is_private(origin) or rules.is_private(new_name))
            ):
                self._settle(origin, ours, theirs, here, there)
                done |= {origin, new_name}
        return done

    def _settle(self, origin: str, ours: str, theirs: str, here: Story, there: Story) -> None:
        """One note, by its name in the base, here and on the remote."""
        try:
            note = self._placer.load(ours)
            if note.version != self._versions[ours]:  # saved in an editor just now
                self._current.adopt([note])
                self._versions[ours] = note.version
            mine = note.content if note.exists else None
            outcome = self._outcome(origin, mine, self._theirs.get(theirs, ""), here, there)
            target = self._placer.load(theirs) if theirs != origin else note
            if target is note and outcome.content == mine and outcome.aside is None:
                return
            if rules.is_private(ours) and not self._state.private and _blob_of(mine) != self._base.get(origin, ""):
                raise Obstacle("")  # ours is not shared, so there is nothing to agree on
            for changing in (note, target):
                self._placer.check_changeable(changing)
            aside_is_theirs = mine is None or origin in here.forgotten
            self._placer.apply(target, outcome, aside_is_theirs=aside_is_theirs)
            if target is not note:
                self._placer.apply(note, Outcome(None), aside_is_theirs=False)
        except Obstacle as obstacle:
            self._held |= dict.fromkeys((origin, ours, theirs), str(obstacle))

    def _outcome(self, origin: str, mine: bytes | None, their_blob: str, here: Story, there: Story) -> Outcome:
        if mine is None and there.siblings.get(origin) in here.forgotten & self._base.keys():
            origin = there.siblings[origin]  # it is one more copy of the forgotten note
        base_blob = self._base.get(origin, "")
        if their_blob == _blob_of(mine):
            return Outcome(mine)
        theirs = self._unerased(self._blob(their_blob), mine) if their_blob else None
        base = self._read(base_blob) if base_blob else None
        if base is None and base_blob and self._related:
            raise LocalError("the copy of the remote's history lacks a file")
        base = base and self._unerased(base, mine)
        if base_blob and origin in here.forgotten and theirs is not None:
            return settling.settle_forgotten(base, mine, theirs)
        if base_blob and origin in there.forgotten and mine is not None:
            return settling.settle_forgotten(base, theirs, mine)
        if self._related and (base_blob or origin != seed.CONVENTIONS):
            return settling.settle(base, mine, theirs)
        is_changed = origin in here.changed, origin in there.changed
        if is_changed == (True, False):
            return Outcome(mine)
        if is_changed == (False, True) or (not any(is_changed) and theirs is not None and _blob_of(mine) == base_blob):
            return Outcome(theirs)
        # Two journals each began with the starter note.
        is_starter = origin == seed.CONVENTIONS and not base_blob and None not in (mine, theirs)
        return settling.settle(seed.STARTER if is_starter else None, mine, theirs)

    def _unerased(self, content: bytes, mine: bytes | None) -> bytes:
        """Without what was forgotten here, unless the note here shows that it has been written again since."""
        if not self._erased:
            return content
        blanked = self._erased.blank(content)
        return content if blanked == content or (mine and self._erased.blank(mine) != mine) else blanked


def _blob_of(content: bytes | None) -> str:
    return "" if content is None else blob_id(content)


def _conflict_in(entry: Entry) -> Conflict | None:
    payload = entry.fields.get("payload")
    kept_as = payload.get("kept_as") if isinstance(payload, dict) else None
    if entry.op != "sync_conflict" or not isinstance(kept_as, str):
        return None
    return Conflict(entry.path, kept_as, entry.text("rationale"))
