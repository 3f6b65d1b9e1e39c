"""Setting up notes by hand, and reading what a search found."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from mycelium import Journal
from mycelium.search import database
from tests.support.cli import Cli, Result


def put(mount: Path, notes: dict[str, str | bytes]) -> None:
    for path, content in notes.items():
        (mount / path).parent.mkdir(parents=True, exist_ok=True)
        (mount / path).write_bytes(content.encode() if isinstance(content, str) else content)


def found(journal: Journal, query: str, **options: Any) -> list[str]:
    return [result.path for result in journal.search(query, **options).results]


def index_of(mount: Path) -> Path:
    return mount / "_local" / ".index" / database.NAME


def unprivileged(cli: Cli, *arguments: str, code: int = 0) -> Result:
    """Run a command that file modes apply to. Root ignores them unless it gives that right up."""
    if os.geteuid():
        return cli(*arguments, code=code)
    dropping = replace(cli, program=Path("setpriv"))
    return dropping("--bounding-set=-dac_override,-dac_read_search", cli.program, *arguments, code=code)
