"""Running the command as a real process, and reading what it left in the log."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
INSTALLED = Path(sys.executable).with_name("mycelium")
BINARY = ROOT / "dist" / "mycelium"


def without_delays(said: bytes) -> bytes:
    return re.sub(rb"(?m)^mycelium: (\w+: [\d,]+ to do|waiting for another process to release .*)\n", b"", said)


@dataclass(frozen=True)
class Result:
    code: int
    stdout: bytes
    stderr: bytes

    @property
    def out(self) -> str:
        return self.stdout.decode()

    @property
    def err(self) -> str:
        """Less what any command may say on a slow machine. `stderr` has it all."""
        return without_delays(self.stderr).decode()

    @property
    def lines(self) -> list[str]:
        return self.out.split("\n")[:-1]

    @property
    def json(self) -> Any:
        """The result, or the envelope of a conflict."""
        return json.loads(self.stderr if self.code == 64 else self.stdout)

    @property
    def json_lines(self) -> list[Any]:
        return [json.loads(line) for line in self.lines]


@dataclass(frozen=True)
class Cli:
    """`cli("read", "a.md")` runs a command and requires exit 0; `code=` requires another, and `code=None` none."""

    mount: Path | None
    cwd: Path
    program: Path = INSTALLED
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def env(self) -> dict[str, str]:
        ours = {
            "MYCELIUM_AGENT_ID": "alice",
            "MYCELIUM_SESSION_ID": "session-1",
            "MYCELIUM_MOUNT": str(self.mount or ""),
        }
        return os.environ | ours | self.variables

    def with_env(self, **variables: str) -> "Cli":
        return replace(self, variables=self.variables | variables)

    def as_agent(self, agent: str) -> "Cli":
        return self.with_env(MYCELIUM_AGENT_ID=agent, MYCELIUM_SESSION_ID=f"session-of-{agent}")

    def __call__(self, *arguments: str | bytes | Path, stdin: str | bytes = b"", code: int | None = 0) -> Result:
        sent = stdin.encode() if isinstance(stdin, str) else stdin
        done = subprocess.run([self.program, *arguments], input=sent, capture_output=True, env=self.env, cwd=self.cwd)
        assert b"Traceback" not in done.stderr, done.stderr.decode()
        assert code in (None, done.returncode), f"exit {done.returncode}: {done.stderr.decode(errors='replace')}"
        return Result(done.returncode, done.stdout, done.stderr)

    def start(self, *arguments: str | Path, **settings: Any) -> subprocess.Popen[bytes]:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([self.program, *arguments], **{"env": self.env, "cwd": self.cwd, **pipes, **settings})


def logged(mount: Path) -> list[dict[str, Any]]:
    """Every log entry, oldest first. A line that is not JSON fails the test."""
    files = sorted((mount / "_activity").rglob("*.jsonl"))
    entries = [json.loads(line) for file in files for line in file.read_bytes().split(b"\n") if line]
    return sorted(entries, key=lambda entry: entry["ts"])
