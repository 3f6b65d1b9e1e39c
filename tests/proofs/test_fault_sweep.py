"""Every change and every recovery, with the Nth file call killed or failed, for every N."""

import errno
from collections.abc import Callable

import pytest

from tests.proofs import trees
from tests.proofs.interposing import EIO, ENOSPC, KILL, LASTING_EIO, LASTING_ENOSPC, TORN_KILL, Fault
from tests.proofs.judging import Trial
from tests.proofs.scenarios import MOUNT, SCENARIOS


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_kill_or_an_error_at_any_call(trial_of: Callable[[str], Trial], name: str, tally) -> None:
    trial = trial_of(name)
    faults = (KILL, TORN_KILL, EIO, LASTING_EIO, ENOSPC, LASTING_ENOSPC)
    points = [(fault, at) for fault in faults for at, call in enumerate(trial.calls) if fault.can_hit(call)]
    for fault, at in points:
        try:
            check(trial, fault, at)
        except Exception as error:
            error.add_note(f"after {fault} at call {at}: {trial.calls[at][:2]}")
            raise
    assert len(points) > 30
    tally("scenarios", 1)
    tally("points killed or failed", len(points))


def check(trial: Trial, fault: Fault, at: int) -> None:
    trial.reset()
    acknowledged = trial.disturb(fault, at)
    tree = trees.capture(trial.stage)
    trial.judge(tree, acknowledged, undisturbed=acknowledged, was_full=fault.code == errno.ENOSPC)
    notes = trees.notes_in(tree, f"{MOUNT}/")
    if fault.code and not acknowledged and notes == trial.after.notes != trial.before.notes:
        assert "was made" in trial.error, "an agent would repeat a change that was made"
