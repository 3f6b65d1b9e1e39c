"""Time sync, and the writes a second that one journal takes: `python -m tests.benchmarks.sharing`."""

import argparse
import multiprocessing
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from mycelium import Journal
from tests.benchmarks import timing
from tests.support import make_journal
from tests.support.cli import INSTALLED, ROOT, Cli

_WRITES = 3000


def row(name: str, cli: Cli, arguments: list[str], rounds: int = 1, prepare: Callable[[], object] = str) -> None:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    taken = []
    for _ in range(rounds):
        prepare()
        time.sleep(timing.PAUSE_SECONDS)
        before = cpu()
        taken.append((timing.spawn([cli.program, "sync", *arguments], cli.env, cli.cwd), cpu() - before))
    print(f"| {name} |", *(f"{statistics.median(column):.2f} |" for column in zip(*taken, strict=True)), flush=True)


def syncs(scratch: Path, size: str, program: Path) -> None:
    one, other = (Cli(scratch / name, scratch, program) for name in ("one", "other"))
    remote, journal = str(scratch / "remote.git"), Journal(one.mount)
    subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
    make_journal.generate(scratch / "one", size, 1)

    def write() -> None:
        journal.append("bench.md", str(time.time_ns()))

    print("| Sync | Seconds | CPU seconds, with git |\n|---|--:|--:|")
    row("The first, to an empty remote", one, [remote])
    row("A second machine joins", other, [remote])
    row("No change", one, [], 11)
    row("One note sent", one, [], 11, write)
    row("One note received", other, [], 11, lambda: (write(), one("sync")))


def write_many(mount: Path, agent: int, count: int) -> float:
    """Returns the longest that one write took."""
    journal = Journal(mount, agent_id=f"agent-{agent}")
    return max(timing.clocked(lambda: journal.append(f"team/{agent}.md", str(time.time_ns()))) for _ in range(count))


def writes(mount: Path) -> None:
    print("\n| Writing processes | Durable writes a second | Longest write, seconds |\n|--:|--:|--:|")
    write_many(mount, 0, 1)
    for agents in (1, 10, 100):
        with multiprocessing.get_context("fork").Pool(agents) as pool:
            start = time.perf_counter()
            longest = max(pool.starmap(write_many, [(mount, agent, _WRITES // agents) for agent in range(agents)], 1))
            print(f"| {agents} | {_WRITES / (time.perf_counter() - start):.0f} | {longest:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.sharing", description=__doc__)
    parser.add_argument("--size", choices=make_journal.SIZES, default="year")
    parser.add_argument("--program", type=Path, default=INSTALLED)
    options = parser.parse_args()
    (ROOT / "dist").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bench-", dir=ROOT / "dist") as scratch:
        os.environ["XDG_CONFIG_HOME"] = f"{scratch}/config"
        syncs(Path(scratch), options.size, options.program.absolute())
        writes(Path(scratch, "one"))


if __name__ == "__main__":
    main()
