"""Timing contenders in turn, so that a slow moment of the machine falls on all alike."""

import os
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

PAUSE_SECONDS = 0.02  # an agent's calls are never back to back

Trial = Callable[[], float]  # does its own preparation, and returns the seconds that the call took


def spawn(line: Sequence[str | Path], env: Mapping[str, str], scratch: Path, stdin: str = "") -> float:
    """From just before the process is made until it has ended. Its output goes to a file."""
    (scratch / "in").write_text(stdin)
    with open(scratch / "in") as source, open(scratch / "out", "w") as sink:
        streams = [(os.POSIX_SPAWN_DUP2, file.fileno(), number) for number, file in enumerate((source, sink, sink))]
        start = time.perf_counter()
        _, status = os.waitpid(os.posix_spawnp(line[0], list(line), env, file_actions=streams), 0)
        seconds = time.perf_counter() - start
    if status:
        raise RuntimeError(f"{line} failed: {(scratch / 'out').read_text()[-500:]}")
    return seconds


def clocked(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def medians(trials: Mapping[str, Trial], rounds: int) -> dict[str, float]:
    """Milliseconds by contender. A first round, which fills the caches, does not count."""
    taken: dict[str, list[float]] = {name: [] for name in trials}
    for _ in range(rounds + 1):
        for name, trial in trials.items():
            time.sleep(PAUSE_SECONDS)
            taken[name].append(trial())
    return {name: 1000 * statistics.median(seconds[1:]) for name, seconds in taken.items()}
