"""Three clones under seeded random edits and syncs."""

import random
import time
from contextlib import nullcontext

import pytest

from mycelium.journal import clock
from tests.sync.team import Machine, Team, converge, served

NAMES = ["a.md", "b.md", "d/c.md", "d/e/f.md"]


class Play:
    """Each line is unique. It must survive unless a machine that held it took it out."""

    def __init__(self, seed: int) -> None:
        self.chance = random.Random(seed)
        self.written: set[bytes] = set()
        self.taken_out: set[bytes] = set()
        self.hand_edits = 0

    def new_line(self) -> bytes:
        line = b"line %d\n" % len(self.written)
        self.written.add(line)
        return line

    def step(self, machine: Machine) -> None:
        notes = machine.notes()
        action = self.chance.choice(
            ["append"] * 4 + ["insert", "replace", "replace", "hand", "rm", "mv"] + ["sync"] * 5
        )
        if action == "sync":
            machine.sync()
            return
        if action == "append" or not notes:
            machine.append(self.chance.choice(NAMES), self.new_line())
            return
        path = self.chance.choice(sorted(notes))
        lines = notes[path].splitlines(keepends=True)
        at = self.chance.randrange(len(lines))
        if action == "rm":
            machine.rm(path)
            self.taken_out.update(lines)
        elif action == "mv":
            if free := [name for name in NAMES if name not in notes]:
                machine.mv(path, self.chance.choice(free))
        else:
            if action == "replace":
                self.taken_out.add(lines.pop(at))
            lines.insert(at, self.new_line())
            if action == "hand":
                (machine.folder / path).write_bytes(b"".join(lines))
                self.hand_edits += 1
            else:
                machine.write(path, b"".join(lines))


def play(team: Team, seed: int, steps: int, monkeypatch: pytest.MonkeyPatch) -> None:
    game, skew = Play(seed), [0]
    machines = [team.machine(name, "agent") for name in ("one", "two", "three")]
    monkeypatch.setattr(clock, "now", lambda: time.time_ns() + skew[0])
    for _ in range(steps):
        number = game.chance.randrange(3)
        skew[0] = -number * 20 * 3600 * clock.SECOND
        game.step(machines[number])

    present = [line for content in converge(*machines).values() for line in content.splitlines(keepends=True)]

    assert game.written - game.taken_out <= set(present) <= game.written
    assert sum(op.startswith("external") for op in machines[0].ops()) <= game.hand_edits


@pytest.mark.parametrize("over_http", [False, True], ids=["folder", "server"])
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))])
def test_three_clones_converge(team: Team, monkeypatch: pytest.MonkeyPatch, seed: int, over_http: bool) -> None:
    with served(team) if over_http else nullcontext():
        play(team, 2 * seed + over_http, 120 if seed else 60, monkeypatch)


def test_machines_that_sync_at_once_while_agents_write_lose_nothing(team: Team) -> None:
    machines = [*team.sharing({"shared.md": "start\n"}), team.machine("third")]
    machines[2].sync()
    written = [b"start"]
    for _ in range(2):
        running = [machine.cli.start("sync") for machine in (*machines, machines[0])]
        while any(process.poll() is None for process in running):
            written.append(b"line %d" % len(written))
            machines[len(written) % 3].append("shared.md", written[-1])
            time.sleep(0.02)
        assert [(process.communicate()[1], process.returncode)[1] for process in running] == [0] * 4

    notes = converge(*machines)

    assert list(notes) == ["shared.md"]
    assert sorted(notes["shared.md"].splitlines()) == sorted(written)
