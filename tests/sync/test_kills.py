"""A sync that is killed or fails at any step leaves a working journal, and the next one makes up for it."""

import itertools
import os
import shutil
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pytest

from mycelium.journal import arrivals, clock, external
from mycelium.journal.errors import MyceliumError
from tests.proofs.interposing import EIO, KILL, LASTING_ENOSPC, TORN_KILL, Fault, Interposer, Killed
from tests.sync.team import Machine, Team

# Runs the real git, and kills the sync that started it at the chosen half step.
KILLING_GIT = """#!/bin/sh
step() {{ echo >> "{count}"; [ "$(wc -l < "{count}")" -ne "$KILL_AT" ] || {{ kill -9 $PPID; exit 1; }}; }}
step
PATH="${{PATH#*:}}" git "$@"; code=$?
step
exit $code
"""


class Scene:
    """`victim` has every kind of merge ahead of it, and something to send."""

    def __init__(self, team: Team) -> None:
        self.team = team
        self.peer, self.victim = peer, victim = team.machine("peer", "agent"), team.machine("victim", "agent")
        for name in ("merged.md", "clash.md", "d/gone.md", "plain.md"):
            peer.write(name, "start\n")
        peer.sync()
        victim.sync()
        for machine in (peer, victim):
            machine.append("merged.md", machine.folder.name)
            machine.write("clash.md", f"{machine.folder.name}\n")
            machine.write(f"new/{machine.folder.name}.md", "new\n")
        peer.rm("d/gone.md")
        peer.write("plain.md", "changed\n")
        peer.sync()
        self._saved = shutil.copytree(team.folder, team.folder.with_name("saved"))

    def reset(self) -> None:
        shutil.rmtree(self.team.folder)
        shutil.copytree(self._saved, self.team.folder)

    def check(self) -> None:
        victim = self.victim
        victim.write("new/victim.md", "written afterwards\n")
        assert external.unlogged(victim.store) == []
        victim.sync()
        self.peer.sync()
        assert {path: content for path, content in victim.notes().items() if ".conflict-" not in path} == {
            "merged.md": b"start\npeer\nvictim\n",
            "clash.md": b"peer\n",
            "plain.md": b"changed\n",
            "new/peer.md": b"new\n",
            "new/victim.md": b"written afterwards\n",
        }
        assert victim.siblings() == [b"victim\n"]
        assert victim.notes() == self.peer.notes()
        assert victim.lines() == self.peer.lines() == sorted(set(victim.lines()))
        assert [op for op in victim.ops() if op.startswith(("external", "sync"))] == ["sync_conflict"]
        victim.restore("d/gone.md")


@pytest.fixture
def scene(team: Team) -> Scene:
    return Scene(team)


def interrupted(victim: Machine, interposer: Interposer) -> Interposer:
    with suppress(Killed, MyceliumError, OSError), interposer.installed(clock.now()):
        victim.sync()
    return interposer


def steps(scene: Scene, wanted: Callable[..., bool]) -> list[int]:
    scene.reset()
    calls = interrupted(scene.victim, Interposer()).calls
    return [at for at, call in enumerate(calls) if call.path.startswith(scene.victim.path) and wanted(call)]


@pytest.mark.parametrize("stride", [7, pytest.param(1, marks=pytest.mark.slow)])
def test_a_kill_around_each_git_command(scene: Scene, tmp_path: Path, stride: int) -> None:
    count, shim = tmp_path / "count", tmp_path / "bin" / "git"
    shim.parent.mkdir()
    shim.write_text(KILLING_GIT.format(count=count))
    shim.chmod(0o755)
    cli = scene.victim.cli.with_env(PATH=f"{shim.parent}:{scene.victim.cli.env['PATH']}")
    for at in itertools.count(1, stride):
        scene.reset()
        count.write_text("")
        code = cli.with_env(KILL_AT=str(at))("sync", code=None).code
        scene.check()
        if code != -signal.SIGKILL:
            break
    assert (code, at > 10) == (0, True)


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("fault", "stride"),
    [(KILL, 19), *(pytest.param(one, 1, marks=pytest.mark.slow) for one in (KILL, TORN_KILL, EIO, LASTING_ENOSPC))],
    ids=str,
)
def test_a_fault_at_each_change_to_a_file(scene: Scene, fault: Fault, stride: int) -> None:
    found = steps(scene, (KILL if fault == EIO else fault).can_hit)
    assert len(found) > 10
    for at in found[stride // 2 :: stride]:
        scene.reset()
        interrupted(scene.victim, Interposer(fault, at))
        scene.check()


@pytest.mark.parametrize("stopped_at", ["/plain.md", "/state.json"])
def test_a_disk_that_stays_full_does_not_cost_the_rest_of_an_arrival(scene: Scene, stopped_at: str) -> None:
    at = steps(scene, lambda call: call.name == "rename" and call.arguments[0].endswith(stopped_at))[0]
    scene.reset()
    interrupted(scene.victim, Interposer(LASTING_ENOSPC, at))

    with pytest.raises(MyceliumError, match="interrupted sync"), Interposer(LASTING_ENOSPC).installed(clock.now()):
        arrivals.finish(scene.victim.store)

    scene.check()


def test_a_log_that_cannot_be_extended_stops_the_notes_too(scene: Scene, monkeypatch: pytest.MonkeyPatch) -> None:
    before = scene.victim.notes()
    with monkeypatch.context() as patch:
        patch.setattr(os, "access", lambda path, mode: not str(path).endswith(".jsonl"))  # no mode would stop root
        with pytest.raises(MyceliumError, match="jsonl is read-only"):
            scene.victim.sync()

    assert scene.victim.notes() == before
    scene.check()


def test_a_push_whose_answer_was_lost_is_not_merged_again(scene: Scene) -> None:
    at = steps(scene, lambda call: call.name == "rename" and call.arguments[0].endswith("state.json"))[-1]
    scene.reset()
    interrupted(scene.victim, Interposer(KILL, at))

    assert "new/victim.md" in scene.team.published()
    scene.check()


def test_a_hand_edit_between_a_kill_and_the_recovery_is_kept(scene: Scene) -> None:
    (at,) = steps(scene, lambda call: call.name == "rename" and call.arguments[0].endswith("/plain.md"))
    scene.reset()
    interrupted(scene.victim, Interposer(KILL, at))
    (scene.victim.folder / "plain.md").write_text("by hand\n")

    scene.victim.sync()
    scene.peer.sync()

    assert scene.peer.notes()["plain.md"] == b"changed\n"
    assert scene.peer.siblings() == [b"victim\n", b"by hand\n"]
