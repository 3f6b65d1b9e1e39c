"""Real git, for the repositories that tests set up."""

import subprocess
from pathlib import Path

_AUTHOR = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]


def git(folder: Path, *arguments: str | Path) -> str:
    return subprocess.run(["git", *_AUTHOR, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout
