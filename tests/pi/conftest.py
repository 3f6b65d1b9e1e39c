"""Real Pi with the built single binary."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.support.cli import BINARY
from tests.support.pi import Sandbox


@pytest.fixture(scope="session")
def caches(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The unpacked binary and Node's compiled code, which would otherwise be most of each test's time."""
    return tmp_path_factory.mktemp("caches")


@pytest.fixture
def bare(tmp_path: Path, caches: Path) -> Iterator[Sandbox]:
    """Pi with nothing installed. Once the extension loads, it finds the checkout's own build."""
    assert BINARY.exists(), "run `make dist` first"
    with Sandbox(tmp_path) as box:
        box.env["XDG_CACHE_HOME"] = str(caches)
        for name in ("jiti", "node-compile-cache"):
            (caches / name).mkdir(exist_ok=True)
            (box.root / "tmp" / name).symlink_to(caches / name)
        yield box


@pytest.fixture
def box(bare: Sandbox) -> Sandbox:
    """Pi with the extension installed globally."""
    return bare.attach(None)
