from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.support.packages import Registry, serving
from tests.support.pi import Sandbox


@pytest.fixture
def registry(tmp_path: Path) -> Iterator[Registry]:
    with serving(tmp_path / "registry") as empty:
        yield empty


@pytest.fixture
def box(tmp_path: Path, registry: Registry) -> Iterator[Sandbox]:
    """Pi with no `mycelium` on PATH, and an npm that knows only the loopback registry."""
    with Sandbox(tmp_path / "pi", path=[tmp_path / "bin"]) as sandbox:
        (tmp_path / "bin").mkdir()
        sandbox.env |= {"npm_config_registry": registry.url, "npm_config_audit": "false"}
        sandbox.env |= {"npm_config_update_notifier": "false", "npm_config_prefer_online": "true"}
        yield sandbox
