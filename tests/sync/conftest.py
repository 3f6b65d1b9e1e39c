from pathlib import Path

import pytest

from tests.sync.team import Team


@pytest.fixture
def team(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Team:
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return Team(tmp_path / "team")
