"""Whole jobs: a Pi run, an import, a stream of events, and a server with nothing to do."""

import json
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from mycelium import Journal
from tests.benchmarks import timing
from tests.benchmarks.calls import FOLDER, GO
from tests.support.cli import BINARY, Cli
from tests.support.pi import Sandbox, bash
from tests.support.server import serving

_CHANGES = ("write bench/a.md <<< 'one two'", "edit bench/a.md --old one --new three", "append bench/a.md <<< 'a line'")
MIXES = {
    "all everyday commands": (
        *("read {note}", "search '{words}'", *_CHANGES),
        *("grep {word}", "history", "ls", "evolve --active", "read bench/a.md"),
    ),
    "reads and changes only": ("read {note}", *_CHANGES, "read bench/a.md") * 2,
}
# A child's peak memory starts at its parent's, so a small process stands between.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_EVENT = {"harness": "pi", "adapter_version": "1.0.0", "seq": 1, "tool_call_id": "call_1", "tool_name": "bash"}


def pi_run(cli: Cli, mix: str, rounds: int) -> dict[str, float]:
    """Five prompts and fifty bash calls. With the extension, every fifth call is a memory command; without, `true`."""
    journal = Journal(cli.mount)
    note = journal.ls("notes", recursive=True).paths[0]
    words = journal.read(note).content.decode().split()[1:5]
    commands = [line.format(note=note, words=" ".join(words), word=max(words, key=len)) for line in MIXES[mix]]

    def run(box: Sandbox, has_memory: bool) -> float:
        calls = [bash(f"mycelium {commands[n // 5]}" if has_memory and n % 5 == 0 else "true") for n in range(50)]
        script = [step for start in range(0, 50, 10) for step in (*calls[start : start + 10], "done")]
        start = time.perf_counter()
        done = box.run(script, prompts=["go"] * 5, env={"MYCELIUM_MOUNT": str(cli.mount)}, settle=False)
        seconds = time.perf_counter() - start
        if [result.is_error for result in done.tool_results] != [False] * 50:
            raise RuntimeError(done.tool_results, done.stderr)
        time.sleep(1)  # the server's last look at the journal must not slow the next run
        return seconds

    root = cli.cwd / f"pi-{cli.mount.name}"
    with Sandbox(root / "bare") as bare, Sandbox(root / "ours") as ours:
        ours.attach(FOLDER)
        return timing.medians({"bare": partial(run, bare, False), "ours": partial(run, ours, True)}, rounds)


def first_use(cli: Cli) -> dict[str, dict[str, float]]:
    """What it takes to build each index, and the memory of a call once it is there."""
    table = {}
    for name, line in (("evolve --active", ["evolve", "--active"]), ("search", ["search", "the first of all"])):
        for when in ("first", "later"):
            start = time.perf_counter()
            peak = subprocess.check_output([sys.executable, "-c", _PEAK, FOLDER, *line], env=cli.env)
            table[f"{name}, {when}"] = {"seconds": time.perf_counter() - start, "megabytes": int(peak) * 1024 / 1e6}
    return table


def growth(small: Cli, year: Cli, rounds: int) -> dict[str, float]:
    """A cold `evolve --active` on each of two journals, in turn."""
    line = [BINARY, "evolve", "--active"]
    return timing.medians(
        {cli.mount.name: partial(timing.spawn, line, cli.env, cli.cwd) for cli in (small, year)}, rounds
    )


def importing(cli: Cli) -> dict[str, float]:
    """Milliseconds to store a journal's notes in a new one."""
    journal, source = Journal(cli.mount), cli.cwd / "to-import"
    notes = {path: journal.read(path).content.decode() for path in journal.ls(recursive=True).paths[:5000]}
    for path, body in notes.items():
        (source / path).parent.mkdir(parents=True, exist_ok=True)
        (source / path).write_text(body)
    theirs, ours = (replace(cli, mount=cli.cwd / name).env for name in ("go-import", "our-import"))
    return {
        "go": 1000 * sum(timing.spawn([GO, "write", path], theirs, cli.cwd, body) for path, body in notes.items()),
        "ours": 1000 * timing.spawn([BINARY, "import", source], ours, cli.cwd),
    }


def events(cli: Cli, count: int = 20_000) -> dict[str, float]:
    """Durable events a second."""
    cli = replace(cli, mount=cli.cwd / "events")
    line = [GO, "log", "tool_start", "--payload-json", json.dumps(_EVENT)]
    go_seconds = sum(timing.spawn(line, cli.env, cli.cwd) for _ in range(count // 40))
    messages = [json.dumps({"type": "event", "op": "tool_start", "payload": _EVENT}).encode()] * count
    with serving(cli) as server:
        server.family()
        seconds = timing.clocked(lambda: (server.send(*messages), server.ask("flush")["result"]))
    return {"go": count // 40 / go_seconds, "ours": count / seconds}


def idle(cli: Cli, seconds: float = 5) -> dict[str, float]:
    with serving(cli) as server:
        server.ask("prompt")
        server.cli("ls")
        time.sleep(seconds)
        family = server.family()
        before = sum(sum(process.cpu_times()[:2]) for process in family)
        time.sleep(seconds)
        used = sum(sum(process.cpu_times()[:2]) for process in family) - before
        return {"megabytes": sum(process.memory_full_info().pss for process in family) / 1e6, "cpu_ms": 1000 * used}


def installed_wheel(scratch: Path, wheel: Path) -> Path:
    """The command as `pip install` leaves it, with its bytecode compiled."""
    uv, environment = Path(sys.executable).with_name("uv"), scratch / "pip"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", environment, wheel], check=True)
    return environment / "bin/mycelium"
