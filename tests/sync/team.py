"""Several journals that share one remote, and a git server for them on the loopback interface."""

import base64
import json
import os
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from mycelium import Journal
from mycelium.journal import entries, external
from mycelium.sync.syncing import Synced, sync
from tests.support.cli import Cli

_PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
TOKEN = "gh" + "p_" + "Ab1" * 12


def git(folder: Path, *arguments: str | Path, stdin: bytes = b"") -> bytes:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | _PLAIN_GIT
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, input=stdin, capture_output=True, check=True).stdout


def all_objects(repository: Path) -> bytes:
    return git(repository, "cat-file", "--batch-all-objects", "--batch")


def files_in(folder: Path) -> dict[str, bytes]:
    return {str(file.relative_to(folder)): file.read_bytes() for file in sorted(folder.rglob("*")) if file.is_file()}


class Machine(Journal):
    def __init__(self, team: "Team", name: str, agent: str) -> None:
        self.team, self.folder, self.hints = team, team.folder / name, list[str]()
        super().__init__(self.folder, agent_id=agent, session_id=f"session-{name}", notify=self.hints.append)
        self.cli = Cli(self.folder, team.folder).as_agent(agent)

    def sync(self, *arguments: Any, **options: Any) -> Synced:
        return sync(self.store, *(arguments or [self.team.remote]), **options)

    def notes(self) -> dict[str, bytes]:
        return {path: content for path, content in files_in(self.folder).items() if path[0] not in "_."}

    def siblings(self) -> list[bytes]:
        return [content for path, content in self.notes().items() if ".conflict-" in path]

    def entries(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.lines()]

    def ops(self) -> list[str]:
        return [entry["op"] for entry in self.entries()]

    def lines(self) -> list[bytes]:
        """The log, oldest first, without a line that a kill has torn."""
        files = files_in(self.folder / "_activity").values()
        return sorted(line for content in files for line in content.splitlines() if entries.parse(line))


class Team:
    def __init__(self, folder: Path) -> None:
        self.folder, self.bare = folder, folder / "remote.git"
        self.remote = str(self.bare)
        folder.mkdir(exist_ok=True)
        self.make_remote()

    def make_remote(self) -> None:
        git(self.folder, "init", "--quiet", "--bare", "--template=", self.bare)

    def machine(self, name: str, agent: str = "") -> Machine:
        return Machine(self, name, agent or name)

    def sharing(self, notes: dict[str, str | bytes]) -> tuple[Machine, Machine]:
        """Two machines that both hold these notes."""
        one, other = self.machine("one"), self.machine("other")
        for path, content in notes.items():
            one.write(path, content)
        one.sync()
        other.sync()
        return one, other

    def published(self) -> list[str]:
        return git(self.bare, "ls-tree", "-r", "--name-only", "-z", "HEAD").decode().split("\0")[:-1]

    def tip(self) -> bytes:
        return git(self.bare, "for-each-ref")

    def plant(self, *changes: str) -> None:
        """Commit on the remote with `git fast-import` commands."""
        branch = git(self.bare, "symbolic-ref", "HEAD").decode().strip()
        parent = [f"from {branch}^0"] if self.tip() else []
        lines = [f"commit {branch}", "committer test <test@example.com> 0 +0000", "data 0", *parent, *changes, ""]
        git(self.bare, "fast-import", "--quiet", stdin="\n".join(lines).encode())

    def plant_folder(self, folder: str, name: str, content: bytes) -> None:
        """Commit a folder under a name that `git fast-import` may refuse, such as `..`."""

        def made(*arguments: str, stdin: bytes = b"") -> str:
            return git(self.bare, *arguments, stdin=stdin).decode().strip()

        blob = made("hash-object", "-w", "--stdin", stdin=content)
        inner = made("mktree", stdin=f"100644 blob {blob}\t{name}\n".encode())
        top = made("mktree", stdin=git(self.bare, "ls-tree", "HEAD") + f"040000 tree {inner}\t{folder}\n".encode())
        made("update-ref", "HEAD", made("commit-tree", "-p", "HEAD", "-m", "plant", top))


def inline(path: str, content: str, mode: str = "100644") -> str:
    return f"M {mode} inline {path}\ndata {len(content.encode())}\n{content}"


def converge(*machines: Machine) -> dict[str, bytes]:
    """Two rounds bring all to the same notes and entries, with no note left that looks like a hand edit."""
    for machine in (*machines, *machines[:-1]):
        machine.sync()
    for machine in machines:
        idle = machine.sync()
        assert not idle.sent
        assert not idle.received
        assert machine.notes() == machines[0].notes()
        assert machine.lines() == machines[0].lines() == sorted(set(machine.lines()))
        assert external.unlogged(machine.store) == []
    return machines[0].notes()


@contextmanager
def served(team: Team, login: str = "", on_request: Callable[[str], object] = len) -> Iterator[str]:
    """Git's own HTTP backend in front of the team's remote. `login` is the `user:password` to demand."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            on_request(f"{self.command} {self.path}")
            if login and self.headers.get("Authorization") != "Basic " + base64.b64encode(login.encode()).decode():
                self.wfile.write(b'HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
                return
            path, _, query = self.path.partition("?")
            environment = _PLAIN_GIT | {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": str(team.folder),
                "GIT_HTTP_EXPORT_ALL": "1",
                "REMOTE_USER": "test",
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
                "HTTP_GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            }
            reply = subprocess.run(["git", "http-backend"], input=body, env=environment, capture_output=True).stdout
            status = reply[8:].partition(b"\r\n")[0] if reply.startswith(b"Status:") else b"200 OK"
            self.wfile.write(b"HTTP/1.0 " + status + b"\r\n" + reply)

        do_GET = do_POST = answer

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None  # type: ignore[method-assign]  # clients are killed on purpose
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    team.remote = f"http://127.0.0.1:{server.server_port}/{team.bare.name}"
    try:
        yield team.remote
    finally:
        server.shutdown()
        server.server_close()
