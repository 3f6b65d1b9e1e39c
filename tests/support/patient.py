"""The program and the extension with long waits, for tests of what they give when nothing is skipped as too slow."""

import re
import shutil
import sys
from pathlib import Path

from tests.support.pi import EXTENSION

_PROGRAM = """
from mycelium.__main__ import main
from mycelium.cli import hosting
from mycelium.hosts import hook, maintenance, recall
from mycelium.session import watcher

for module, name in [
    (hosting, "_HOOK_SECONDS"),
    (hook, "_WRITE_WAIT_SECONDS"),
    (hook, "_PROMPT_WAIT_SECONDS"),
    (maintenance, "_WAIT_SECONDS"),
    (maintenance, "_HOOK_WAIT_SECONDS"),
    (recall, "WAIT_SECONDS"),
    (watcher, "_PARTING_SECONDS"),
]:
    assert hasattr(module, name), name
    setattr(module, name, 60)
recall.Recaller.recall.__defaults__ = (recall.WAIT_SECONDS,)
main()
"""


def program(folder: Path) -> Path:
    file = folder / "patient-mycelium"
    file.write_text(f"#!{sys.executable}{_PROGRAM}")
    file.chmod(0o755)
    return file


def extension(folder: Path) -> Path:
    copy = shutil.copytree(
        EXTENSION, folder / "patient-extension", ignore=shutil.ignore_patterns("node_modules", "lib")
    )
    for file in copy.glob("src/*.ts"):
        file.write_text(re.sub(r"(?m)^(const (WAIT|DRAIN)_MS =) \d+", r"\1 60_000", file.read_text()))
    return copy
