"""Fixtures that all tests share. No test sees the real home, or a variable that names a real journal."""

import os
import signal
import time
from pathlib import Path

import pytest
from hypothesis.internal.conjecture import providers

from mycelium import Journal
from tests.support.cli import Cli

_HOST_PREFIXES = ("MYCELIUM_", "PI_", "CLAUDE", "CODEX_", "XDG_", "GIT_")


def pytest_configure() -> None:
    """A run under `nohup` or `&` ignores these signals, and so would each program that a test sends one to."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def home(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Path:
    private = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith(_HOST_PREFIXES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(private))
    return private


@pytest.fixture(autouse=True)
def one_day() -> None:
    """The log starts a new file at UTC midnight, which many tests do not expect in their midst."""
    if (left := -time.time() % 86400) < 60:
        time.sleep(left + 0.1)


@pytest.fixture(autouse=True)
def same_examples(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    """Even when derandomized, Hypothesis draws on constants in whichever of our modules earlier tests imported."""
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(providers, "_get_local_constants", providers.Constants)


@pytest.fixture
def mount(tmp_path: Path) -> Path:
    """Where the test's journal is. It does not exist until something is written."""
    return tmp_path / "journal"


@pytest.fixture
def hints() -> list[str]:
    """What `journal` has said besides its results."""
    return []


@pytest.fixture
def journal(mount: Path, hints: list[str]) -> Journal:
    return Journal(mount, agent_id="alice", session_id="session-1", notify=hints.append)


@pytest.fixture
def cli(mount: Path, tmp_path: Path) -> Cli:
    """The installed `mycelium` command, on the same journal and under the same identity as `journal`."""
    return Cli(mount, cwd=tmp_path)
