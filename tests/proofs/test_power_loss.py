"""Simulated power loss: what was acknowledged is there, and that stops being so when any fsync is taken out.

Killing a process leaves the page cache whole, so only this can show a missing sync.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import pytest

from tests.proofs import trees
from tests.proofs.interposing import EIO, KILL, Fault, Interposer
from tests.proofs.judging import Trial, entries_in, probe
from tests.proofs.power import Disk
from tests.proofs.scenarios import SCENARIOS

# `forget` makes the index's deletion durable, and the model cannot see SQLite's files. That sync of `_local` also
# covers the one before it, for the list of what was forgotten.
OUTSIDE_THE_MODEL = ("rewrite._delete_index: ", "rewrite._roll_forward: _local$")


class Story(NamedTuple):
    """A command, perhaps hit by a fault; then another agent's command; then, if need be, the first one again."""

    trial: Trial
    fault: Fault | None = None
    at: int = -1

    def play(self, without: str = "", *, judged: bool = True) -> tuple[set[str], int]:
        """Returns the syncs that were asked for, and how many states a power cut could leave."""
        trial = self.trial
        trial.reset()
        disk = Disk(trial.stage, trial.start, without, erasing=bool(trial.scenario.erases))
        seen = set()

        def cut(acknowledged: bool, *, undisturbed: bool = False) -> list[trees.Tree]:
            assert disk.as_running() == trees.capture(trial.stage), "the model missed a call"
            during, now = disk.states, list(disk.after_a_cut(at_the_end=acknowledged))
            disk.states = []
            for states, is_due in ((during, was_acknowledged), (now, acknowledged)) if judged else ():
                for tree in states:
                    trial.judge(tree, is_due, undisturbed=undisturbed and is_due)
                    seen.add(frozenset(tree.items()))
            return now

        was_acknowledged = False
        acknowledged = trial.disturb(self.fault, self.at, disk)
        states = cut(acknowledged, undisturbed=acknowledged)
        if not self.fault:
            settled = {path for path in trial.start if "/_tx/pending/" in path}
            assert not any(settled & tree.keys() for tree in states), "a record that was settled comes back"
        else:
            was_acknowledged = acknowledged
            assert trial.attempt(probe, Interposer(observer=disk), seed=1, agent="bob")
            for tree in cut(acknowledged):
                assert not judged or any(entry["op"] == "probe" for entry in entries_in(tree)), "the next entry is lost"
            if not trial.is_made():
                assert trial.attempt(trial.scenario.act, Interposer(observer=disk), seed=2)
                cut(acknowledged=True)
        return disk.syncs, len(seen)

    def check(self) -> int:
        try:
            return self.play()[1]
        except Exception as error:
            error.add_note(f"after {self.fault} at call {self.at}: {self.trial.calls[self.at][:2]}")
            raise


def after_a_fault(trial: Trial) -> Iterator[Story]:
    for at, call in enumerate(trial.calls):
        if KILL.can_hit(call):
            yield Story(trial, KILL, at)
        if call.name == "fsync":
            yield Story(trial, EIO, at)
            yield Story(trial, Fault(EIO.code, lasting=True), at)


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_power_cut_at_any_moment(trial_of: Callable[[str], Trial], name: str, tally) -> None:
    states = Story(trial_of(name)).check()
    assert states > 1
    tally("states after a power cut", states)


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENARIOS)
def test_a_power_cut_after_a_kill_or_a_failed_sync(trial_of: Callable[[str], Trial], name: str, tally) -> None:
    states = sum(story.check() for story in after_a_fault(trial_of(name)))
    assert states > 1
    tally("states after a fault and then a power cut", states)


def needless_syncs(stories: list[Story]) -> tuple[set[str], set[str]]:
    """The syncs in these stories, and those that none of them can show to be needed."""
    asked = [(story, story.play(judged=False)[0]) for story in stories]
    every = {sync for _, syncs in asked for sync in syncs if not re.match("|".join(OUTSIDE_THE_MODEL), sync)}

    def is_missed(sync: str, story: Story) -> bool:
        try:
            story.play(without=sync)
        except AssertionError:
            return True
        return False

    return every, {sync for sync in every if not any(is_missed(sync, one) for one, syncs in asked if sync in syncs)}


def test_taking_any_sync_out_of_a_change_is_noticed(trial_of: Callable[[str], Trial]) -> None:
    names = ("write", "first-write", "first-log", "mv", "adopt")
    every, needless = needless_syncs([Story(trial_of(name)) for name in names])
    assert len(every) >= 12
    assert not needless


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_taking_any_sync_out_of_anything_is_noticed(trial_of: Callable[[str], Trial], tally) -> None:
    trials = [trial_of(name) for name in SCENARIOS]
    every, needless = needless_syncs([*map(Story, trials), *(one for trial in trials for one in after_a_fault(trial))])
    assert not needless, sorted(needless)
    tally("kinds of sync shown to be needed", len(every))
