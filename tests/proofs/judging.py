"""What must be true of whatever a crash leaves: a change is logged once or not made, and the journal works."""

import gzip
import json
import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from mycelium import Journal
from mycelium.journal import clock, versions
from mycelium.journal.errors import MyceliumError
from mycelium.journal.notes import ABSENT, version_of
from tests.proofs import trees
from tests.proofs.interposing import Call, Fault, Interposer, Killed, Observer
from tests.proofs.scenarios import MOUNT, Scenario, Step, open_journal
from tests.proofs.trees import Tree

_TOLD_BY = ("agent_id", "op", "via", "path", "from", "version", "prior_version", "kind", "rationale")
_LITTER = re.compile(r"/_tx/(pending/|staging/|rewrite)|/\.mycelium-")


class Picture(NamedTuple):
    """A journal as its users can see it."""

    notes: dict[str, bytes]
    entries: Counter[tuple[str, ...]]
    versions: dict[str, bytes | None]  # of each one that the log names
    stored: set[str]
    damaged: set[str]


def probe(journal: Journal) -> None:
    """The next command, which recovers."""
    journal.log("probe")


def _is_optional(entry: tuple[str, ...]) -> bool:
    """A hand edit is logged ahead of the change, and a kind's definition is in its first entry too."""
    return entry[0] == "external" or "_kind_definition" in entry


def _required(entries: Counter[tuple[str, ...]]) -> Counter[tuple[str, ...]]:
    return Counter({entry: count for entry, count in entries.items() if not _is_optional(entry)})


class Trial:
    """One scenario, with its undisturbed outcome to judge the disturbed ones by."""

    def __init__(self, scenario: Scenario, folder: Path) -> None:
        self.scenario = scenario
        self.stage, self._court = folder / "stage", folder / "court"
        self._judged: set[object] = set()
        self._was_full = False
        self.error = ""
        self.stage.mkdir()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "fsync", lambda descriptor: None)
            scenario.prepare(open_journal(self.stage))
        self.start, self._started_at = trees.capture(self.stage), clock.now()
        self.before = self._recovered(self.start)
        assert self.attempt(scenario.act, Interposer())  # this one imports what the command needs
        self.reset()
        undisturbed = Interposer()
        assert self.attempt(scenario.act, undisturbed)
        self.calls: list[Call] = undisturbed.calls
        self.after = self._recovered(trees.capture(self.stage))
        assert self.after != self.before

    def reset(self) -> None:
        trees.plant(self.start, self.stage)

    def attempt(self, act: Step, interposer: Interposer, seed: int = 0, agent: str = "alice") -> bool:
        """Whether it reported success. Any error but the project's own is a failure of the test."""
        journal = open_journal(self.stage, agent)
        try:
            with interposer.installed(self._started_at, seed):
                act(journal)
        except (Killed, MyceliumError) as error:
            self.error = str(error)
            return False
        return True

    def disturb(self, fault: Fault | None, at: int, observer: Observer | None = None) -> bool:
        return self.attempt(self.scenario.act, Interposer(fault, at, observer))

    def is_made(self) -> bool:
        """Whether the stage, once recovered, holds the whole change."""
        found = self._recovered(trees.capture(self.stage))
        after = self.after
        return (found.notes, _required(found.entries), found.stored) == (
            after.notes,
            _required(after.entries),
            after.stored,
        )

    def judge(self, tree: Tree, acknowledged: bool, *, undisturbed: bool = False, was_full: bool = False) -> None:
        key = (frozenset(tree.items()), acknowledged, undisturbed, was_full)
        if key not in self._judged:
            self._was_full = was_full
            self._judge(tree, acknowledged, undisturbed)
            self._judged.add(key)

    def _judge(self, tree: Tree, acknowledged: bool, undisturbed: bool) -> None:
        before, after = self.before, self.after
        for path, content in trees.notes_in(tree, f"{MOUNT}/").items():
            if "/." not in path:  # readers take no lock, so they see this before any recovery
                whole = (self.start.get(f"{MOUNT}/{path}"), after.notes.get(path))
                assert content in whole, f"{path} is half written"
        if acknowledged and self.scenario.erases:
            for path, content in tree.items():
                assert self.scenario.erases not in _unpacked(content or b""), f"{path} holds what was erased"
        found = self._recovered(tree)
        assert found.damaged <= before.damaged, "a version is damaged"
        assert not found.entries - (before.entries | after.entries), "an entry is logged twice, or for no reason"
        if self.scenario.stepwise and not acknowledged:
            self._check_versions(found, after.versions, after.versions | before.versions)
        elif acknowledged or _required(found.entries) != _required(before.entries):
            self._check_made(found)
            assert not undisturbed or found.entries == after.entries, "an acknowledged entry is lost"
            return
        else:
            assert found.notes == before.notes, "changed but not logged"
            self._check_versions(found, after.versions | before.versions)
        self._check_made(self._after(self.scenario.act, "alice"))

    def _check_made(self, found: Picture) -> None:
        assert found.notes == self.after.notes, "logged or acknowledged, but not made"
        assert _required(found.entries) == _required(self.after.entries), "made but not logged once"
        assert not found.entries - self.after.entries, "logged twice"
        self._check_versions(found, self.after.versions)
        assert not found.stored & (self.before.stored - self.after.stored), "an erased version is still there"

    def _check_versions(self, found: Picture, *allowed: dict[str, bytes | None]) -> None:
        # On a full disk, recovery goes on without a copy of what a note holds now.
        live = set(map(version_of, found.notes.values())) if self._was_full else set()
        for version in found.versions.keys() - live:
            assert any(one[version] in (None, found.versions[version]) for one in allowed), "a version is lost"

    def _recovered(self, tree: Tree) -> Picture:
        trees.plant(tree, self._court)
        return self._after(probe, "bob")

    def _after(self, act: Step, agent: str) -> Picture:
        journal = open_journal(self._court, agent)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "fsync", lambda descriptor: None)
            act(journal)
        tree = trees.capture(self._court)
        assert not [path for path in tree if _LITTER.search(path)], "litter stays"
        assert tree.get(f"{MOUNT}/_local/.gitignore") == b"*\n", "git would pick up the versions"
        assert tree.get(f"{MOUNT}/_local/.reserve", b"none yet"), "the reserve is empty"
        logged = [entry for entry in entries_in(tree) if entry["op"] != "probe"]
        for entry in logged:
            if entry["op"] == "set_aside" and "record" in entry["payload"]:  # by whoever recovered
                assert f"{MOUNT}/{entry['payload']['record']}" in tree, "a record that was set aside is lost"
                entry["agent_id"] = ""
        named = {entry.get(key, ABSENT) for entry in logged for key in ("version", "prior_version")} - {ABSENT}
        kept = {version: versions.get(journal.store, version) for version in named}
        for version, content in kept.items():
            assert content is None or version_of(content) == version or versions.stand_in(journal.store, version)
        told = Counter(tuple(entry.get(key, "") for key in _TOLD_BY) for entry in logged)
        told = Counter({entry: 1 if self.scenario.logs_each_run == entry[1] else told[entry] for entry in told})
        stored = {
            version for version, files in versions.files(journal.store).items() if any(f.endswith(".gz") for f in files)
        }
        damaged = {version for version in stored if versions.get_exact(journal.store, version) is None}
        return Picture(trees.notes_in(tree, f"{MOUNT}/"), told, kept, stored, damaged)


def _unpacked(content: bytes) -> bytes:
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def entries_in(tree: Tree) -> list[dict]:
    """The log, read strictly: a torn line is skipped, and so would be an entry glued to it.

    Zeros may come before an entry, where a line could be neither synced nor taken back.
    """
    found = []
    for path, content in tree.items():
        for line in (content or b"").split(b"\n") if "/_activity/" in path else ():
            with suppress(ValueError):
                found.append(json.loads(line.lstrip(b"\0")))
    return found
