"""The fault sweep again, from outside: strace kills the built program, or fails its real system calls."""

import re
import signal
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pytest

from tests.proofs import trees
from tests.proofs.judging import Trial
from tests.proofs.scenarios import MOUNT, SCENARIOS
from tests.proofs.tracing import under_strace
from tests.support.cli import ROOT, Cli

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

# The single binary only starts this one.
PROGRAM = ROOT / "dist" / "folder" / "mycelium" / "mycelium"
_CALLS = (
    "openat write pwrite64 fsync ftruncate fchmod flock rename renameat renameat2 unlink unlinkat mkdir mkdirat rmdir"
)
_NEED_ROOM = ("openat", "write", "mkdir", "mkdirat")
_TRACED = ["-y", "-e", "trace=" + ",".join(f"?{name}" for name in _CALLS.split())]


def points(trial: Trial, cli: Cli, trace: Path) -> list[tuple[str, int]]:
    """Each call that changes or locks the journal, as its name and its number among the calls of that name."""
    trial.reset()
    assert under_strace(cli, _TRACED, trial.scenario.arguments, trial.scenario.stdin, str(trace)).returncode == 0
    trial.judge(trees.capture(trial.stage), acknowledged=True, undisturbed=True)
    counts, found = Counter(), []
    for name, rest in re.findall(r"^(\w+)\((.*)", trace.read_text(), re.MULTILINE):
        counts[name] += 1
        if str(trial.stage) in rest and (name != "openat" or "O_CREAT" in rest):
            found.append((name, counts[name]))
    return found


@pytest.mark.parametrize("name", [name for name, scenario in SCENARIOS.items() if scenario.arguments])
def test_every_system_call(trial_of: Callable[[str], Trial], cli: Cli, tmp_path: Path, name: str, tally) -> None:
    trial, trace = trial_of(name), tmp_path / "trace"
    cli = replace(cli, mount=trial.stage / MOUNT, program=PROGRAM, cwd=trial.stage)
    found = points(trial, cli, trace)
    assert len(found) >= 5
    injections = [
        (call, f"{call}:{fault}:when={nth}")
        for call, nth in found
        for fault in ("signal=KILL", "error=EIO", *["error=ENOSPC"] * (call in _NEED_ROOM))
    ]
    for call, injection in injections:
        trial.reset()
        options = ["-e", f"trace={call}", "-e", f"inject={injection}"]
        try:
            done = under_strace(cli, options, trial.scenario.arguments, trial.scenario.stdin, str(trace))
            if "KILL" in injection:
                assert done.returncode == -signal.SIGKILL
            else:
                assert "(INJECTED)" in trace.read_text()
                assert done.returncode in (0, 1)
            succeeded = done.returncode == 0
            trial.judge(trees.capture(trial.stage), succeeded, undisturbed=succeeded, was_full="ENOSPC" in injection)
        except AssertionError as error:
            error.add_note(f"after {injection}")
            raise
    tally("points killed or failed by strace", len(injections))
