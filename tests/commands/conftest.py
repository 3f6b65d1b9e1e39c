"""Every test of a command's behaviour runs twice: in a process of its own, and handed to a session server."""

from collections.abc import Iterator
from pathlib import Path

import psutil
import pytest

from tests.support.cli import Cli
from tests.support.server import serving


@pytest.fixture(params=["cold", "warm"])
def cli(request: pytest.FixtureRequest, mount: Path, tmp_path: Path) -> Iterator[Cli]:
    cold = Cli(mount, cwd=tmp_path)
    if request.param == "cold":
        mount.mkdir()
        yield cold
        return
    # A note that is there at the start keeps the server from seeding the journal.
    mount.mkdir()
    (mount / "placeholder").touch()
    with serving(cold) as server:
        watcher = psutil.Process(server.process.pid)
        watcher.suspend()  # or it would race the tests' own hand edits; the warm process goes on
        try:
            (mount / "placeholder").unlink()
            server.family()
            yield server.cli
        finally:
            watcher.kill()
