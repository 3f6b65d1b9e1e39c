"""Fixtures that the proofs share."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import pytest

from tests.proofs.judging import Trial
from tests.proofs.scenarios import SCENARIOS
from tests.support.cli import ROOT, Cli


@pytest.fixture(scope="session")
def trial_of(tmp_path_factory: pytest.TempPathFactory) -> Callable[[str], Trial]:
    """Shared, so that a state which several tests reach is judged once."""
    return cache(lambda name: Trial(SCENARIOS[name], tmp_path_factory.mktemp(name)))


@pytest.fixture
def go(cli: Cli) -> Cli:
    """The Go tool, 0.5.0, on the same journal as `cli`."""
    program = ROOT / "dist" / "tools" / "go-mycelium"
    assert program.exists(), f"{program} is missing; `make test` fetches it"
    return replace(cli, program=program).as_agent("gopher")


@pytest.fixture
def tally(request: pytest.FixtureRequest) -> Callable[[str, int], None]:
    """Adds to a count that the run's summary shows, which is where docs/guarantees.md takes its figures."""
    return lambda what, count: request.node.user_properties.append((f"proofs: {what}", count))


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    totals: Counter[str] = Counter()
    for report in terminalreporter.stats.get("passed", []):
        totals.update({what: count for what, count in report.user_properties if what.startswith("proofs: ")})
    for what, count in totals.items():
        terminalreporter.write_line(f"{what}: {count:,}")
