"""What a session left in the log, and which processes it has."""

import time
from collections.abc import Callable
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


def has_ended(process: psutil.Process) -> bool:
    try:
        return bool(process.status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True


def until(condition: Callable[[], object], explain: Callable[[], object] = lambda: "it never happened") -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, explain()
        time.sleep(0.05)
