"""Every change and every recovery, with the Nth file call killed or failed, for every N."""

import errno
import itertools
import os
from collections.abc import Callable

import pytest

from mycelium import Journal
from mycelium.journal import importing
from mycelium.journal.errors import StorageError
from tests.proofs import trees
from tests.proofs.interposing import CHANGING, EIO, ENOSPC, KILL, LASTING_EIO, LASTING_ENOSPC, TORN_KILL, Call, Fault
from tests.proofs.judging import Trial
from tests.proofs.scenarios import MOUNT, SCENARIOS


def is_quick(fault: Fault, call: Call) -> bool:
    return call.name in CHANGING and fault in (KILL, TORN_KILL, EIO, LASTING_ENOSPC)


@pytest.mark.parametrize("part", ["quick", pytest.param("rest", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", SCENARIOS)
def test_a_kill_or_an_error_at_any_call(trial_of: Callable[[str], Trial], name: str, part: str, tally) -> None:
    trial = trial_of(name)
    points = [
        (fault, at)
        for fault in (KILL, TORN_KILL, EIO, LASTING_EIO, ENOSPC, LASTING_ENOSPC)
        for at, call in enumerate(trial.calls)
        if fault.can_hit(call) and is_quick(fault, call) == (part == "quick")
    ]
    for fault, at in points:
        try:
            check(trial, fault, at)
        except Exception as error:
            error.add_note(f"after {fault} at call {at}: {trial.calls[at][:2]}")
            raise
    assert len(points) >= 10
    tally(f"points killed or failed, {part}", len(points))


def check(trial: Trial, fault: Fault, at: int) -> None:
    trial.reset()
    acknowledged = trial.disturb(fault, at)
    tree = trees.capture(trial.stage)
    trial.judge(tree, acknowledged, undisturbed=acknowledged, was_full=fault.code == errno.ENOSPC)
    notes = trees.notes_in(tree, f"{MOUNT}/")
    if fault.code and not acknowledged and notes == trial.after.notes != trial.before.notes:
        assert "was made" in trial.error or trial.scenario.erases, "an agent would repeat a change that was made"


@pytest.mark.parametrize("nth", [1, 50, 150])
def test_a_failed_sync_in_a_large_batch_is_not_missed(
    journal: Journal, monkeypatch: pytest.MonkeyPatch, nth: int
) -> None:
    """A large batch is synced in threads, which the sweeps are too small to start."""
    journal.write("a.md", "x")
    incoming = [(f"{number}.md", b"%d" % number) for number in range(50)]
    syncs = itertools.count(1)

    def fsync(descriptor: int) -> None:
        if next(syncs) == nth:
            raise OSError(errno.EIO, "failed")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(StorageError, match="failed"):
        importing.import_notes(journal.store, incoming)
    assert journal.ls().paths == ["a.md"]
    assert len(importing.import_notes(journal.store, incoming).added) == 50
    assert os.listdir(f"{journal.path}/_tx/pending") == os.listdir(f"{journal.path}/_tx/staging") == []
