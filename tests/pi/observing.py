"""What a session left in the log, and which processes it has."""

from pathlib import Path
from typing import Any

import psutil

from tests.support.cli import logged
from tests.support.pi import Rpc


def entries(journal: Path, prefix: str) -> list[dict[str, Any]]:
    return [entry for entry in logged(journal) if entry["op"].startswith(prefix)]


def ops(journal: Path, prefix: str = "") -> list[str]:
    return [entry["op"] for entry in entries(journal, prefix)]


def server_of(pi: Rpc) -> psutil.Process:
    (server,) = [child for child in psutil.Process(pi.process.pid).children() if "serve" in child.cmdline()]
    return server
