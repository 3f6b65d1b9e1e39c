"""The files of other agents, in their documented formats."""

import json
import re
from pathlib import Path
from typing import Any

from tests.support.git import git

TOKEN = "ghp" + "_" + "a1B2" * 9


def repository(path: Path) -> Path:
    path.mkdir(parents=True)
    git(path, "init", "-q")
    git(path, "commit", "-q", "--allow-empty", "-m", "Start")
    return path.resolve()


def put(path: Path, content: str | bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def claude_remembers(home: Path, project: Path, content: str | bytes, name: str = "MEMORY.md") -> Path:
    return put(home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(project)) / "memory" / name, content)


def codex_block(folder: Path | str, fact: str) -> str:
    return f"# Task Group: work\nscope: all\napplies_to: cwd={folder}; reuse_rule=safe\n\n## Task 1\n- {fact}\n\n"


class PiSession:
    """A session file. Each entry follows the last unless given a parent."""

    def __init__(self, path: Path, name: str = "one", copied: "list[dict[str, Any]] | None" = None) -> None:
        self.path, self.name, self.entries = path, name, list(copied or [])
        self.save()

    def add(self, kind: str, parent: str | None = None, **fields: Any) -> str:
        entry = {
            "type": kind,
            "id": f"{self.name}{len(self.entries)}",
            "parentId": parent or (self.entries[-1]["id"] if self.entries else None),
            "timestamp": "2027-01-02T09:30:00.000Z",
        }
        self.entries.append(entry | fields)
        self.save()
        return str(entry["id"])

    def say(self, role: str, content: Any, parent: str | None = None) -> str:
        return self.add("message", parent, message={"role": role, "content": content})

    def save(self) -> None:
        header = {"type": "session", "version": 3, "id": self.name, "cwd": "/src/app"}
        self.path.write_text("".join(json.dumps(line) + "\n" for line in [header, *self.entries]))


def transcripts(mount: Path) -> str:
    return "".join(path.read_text() for path in sorted(mount.glob("sessions/*.md")))
