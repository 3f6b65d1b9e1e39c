"""Merging the remote's files into the journal. The git data is already here, so no network is involved."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from mycelium.journal import activity, disk, forgotten, logindex, logunion, notes, past, paths, seed, transaction
from mycelium.journal.arrivals import Arrival
from mycelium.journal.entries import Entry
from mycelium.journal.notes import ABSENT, Note
from mycelium.journal.paths import NotePath
from mycelium.journal.store import Store
from mycelium.journal.transaction import Transaction
from mycelium.sync import accounting, news, rules, settling
from mycelium.sync import state as states
from mycelium.sync.news import News
from mycelium.sync.placing import Conflict, Obstacle, Placed, Placer
from mycelium.sync.repository import SCRATCH, Blobs, blob_id
from mycelium.sync.settling import Outcome, Story
from mycelium.sync.state import State


class Received(NamedTuple):
    notes: dict[str, Placed]
    entries: int
    conflicts: list[Conflict]  # those that other machines settled, too
    held: dict[str, str]  # what could not be applied, and why


def receive(store: Store, state: State, theirs: dict[str, str], blobs: Blobs, *, related: bool) -> Received:
    """Merge `theirs`, a blob for each path, and save `state` with it.

    Unless the remote's history is `related` to the base, its lacking a note or a line says nothing. The two logs then
    tell which side has changed what.
    """
    base = dict(state.base)
    if not related:
        state.base, state.stamps = {}, {}
    scratch = store.resolve(SCRATCH)

    def prepare() -> tuple[News, Arrival]:
        """The slow part, which needs no lock."""
        disk.remove(scratch)
        found, arrival = news.arriving(store, state.base, theirs, blobs), Arrival(store, scratch)
        for file, lines in found.lines.items():
            arrival.log(file, lines or blobs.require(theirs[file]))
        for path in sorted(theirs.keys() - base.keys()):
            if not rules.is_log(path) and not os.path.lexists(store.at(path)):
                arrival.expect(NotePath(path), found.erased.blank(blobs.require(theirs[path])))
        arrival.flush()
        return found, arrival

    try:
        found, arrival = prepare()
        with transaction.begin(store) as current:
            if found.erased != forgotten.load(store):
                found, arrival = prepare()
            return _Merge(current, arrival, base, theirs, blobs, found, related, state.private).run(state)
    finally:
        with suppress(OSError):  # the next sync tries again
            disk.remove(scratch)


class _Merge:
    def __init__(
        self,
        current: Transaction,
        arrival: Arrival,
        base: dict[str, str],
        theirs: dict[str, str],
        blobs: Blobs,
        found: News,
        related: bool,
        share_private: bool,
    ) -> None:
        self._current, self._store = current, current.store
        self._base, self._theirs, self._blobs, self._news, self._related = base, theirs, blobs, found, related
        self._share_private = share_private
        self._arrival = arrival
        self._placer = Placer(self._store, self._arrival)
        self._held: dict[str, str] = {}
        self._versions: dict[str, str] = {}  # of the notes here, before the merge

    def run(self, state: State) -> Received:
        differing = sorted({path for path, _ in state.base.items() ^ self._theirs.items()})
        there = Story(self._news.changes)
        touched = {
            path for path in (*differing, *there.changed) if not rules.is_log(path) and not rules.objection(path)
        }
        self._adopt(touched)
        here = Story(news.unsent(self._store, state, self._theirs, self._blobs))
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
        own = accounting.entries_for(self._current, self._placer, self._versions, self._news.changes, self._held)
        for file, group in groupby(sorted(own, key=activity.file_for), activity.file_for):
            self._arrival.log(file, logunion.as_lines(group))
        self._arrival.record(states.PATH, state.encode())
        self._arrival.land()
        elsewhere = [conflict for entry in self._news.changes if self._related and (conflict := _conflict_in(entry))]
        held = {path: why for path, why in self._held.items() if why}
        return Received(self._placer.placed, self._news.total, elsewhere + self._placer.conflicts, held)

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
                self._share_private or not (rules.is_private(origin) or rules.is_private(new_name))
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
            if rules.is_private(ours) and not self._share_private and _blob_of(mine) != self._base.get(origin, ""):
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
        theirs = self._unerased(self._blobs.require(their_blob), mine) if their_blob else None
        read_base = self._blobs.require if self._related else self._blobs.get
        base = read_base(base_blob) if base_blob else None
        base = base and self._unerased(base, mine)
        if base_blob not in ("", _blob_of(mine)) and origin in here.forgotten and theirs is not None:
            return settling.settle_forgotten(base, mine, theirs)
        if base_blob not in ("", their_blob) and origin in there.forgotten and mine is not None:
            return settling.settle_forgotten(base, theirs, mine)
        if self._related and (base_blob or origin != paths.CONVENTIONS):
            return settling.settle(base, mine, theirs)
        is_changed = origin in here.changed, origin in there.changed
        if is_changed == (True, False) and (not their_blob or self._has_held(origin, their_blob)):
            return Outcome(mine)
        if is_changed == (False, True) or (not any(is_changed) and theirs is not None and _blob_of(mine) == base_blob):
            return Outcome(theirs)
        # Two journals each began with the starter note.
        is_starter = origin == paths.CONVENTIONS and not base_blob and None not in (mine, theirs)
        return settling.settle(seed.STARTER if is_starter else None, mine, theirs)

    def _has_held(self, path: str, blob: str) -> bool:
        """Whether the note here once had this content. A commit made with plain git comes with no log entry."""
        version = notes.version_of(self._blobs.require(blob))
        return logindex.consult(
            self._store, lambda log: any(version in past.versions_in(one) for one in log.naming(path))
        )

    def _unerased(self, content: bytes, mine: bytes | None) -> bytes:
        """Without what was forgotten here, unless the note here shows that it has been written again since."""
        if not self._news.erased:
            return content
        blanked = self._news.erased.blank(content)
        return content if blanked == content or (mine and self._news.erased.blank(mine) != mine) else blanked


def _blob_of(content: bytes | None) -> str:
    return "" if content is None else blob_id(content)


def _conflict_in(entry: Entry) -> Conflict | None:
    payload = entry.fields.get("payload")
    kept_as = payload.get("kept_as") if isinstance(payload, dict) else None
    if entry.op != "sync_conflict" or not isinstance(kept_as, str):
        return None
    return Conflict(entry.path, kept_as, entry.text("rationale"))
