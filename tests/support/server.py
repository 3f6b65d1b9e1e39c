"""A real `mycelium serve`, spoken to as a host would."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import psutil

from tests.support.cli import Cli

T = TypeVar("T")


def eventually(probe: Callable[[], T], explain: Callable[[], object] = lambda: "it never happened") -> T:
    """The first true value that the probe gives. The bound is for a hang; it measures nothing."""
    deadline = time.monotonic() + 60
    while not (value := probe()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.02)
    return value


def is_gone(process: psutil.Process) -> bool:
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def await_end_of(command: str, variable: str, value: object) -> None:
    """Wait until no process that has this in its environment runs this command of ours."""

    def is_one(process: psutil.Process) -> bool:
        try:
            return command in process.cmdline() and process.environ().get(variable) == str(value)
        except psutil.Error:
            return False

    eventually(lambda: not any(map(is_one, psutil.process_iter())), lambda: f"`{command}` is still running")


class Server:
    def __init__(self, cli: Cli, *arguments: str, **settings: Any) -> None:
        self.process = cli.start("serve", *arguments, **settings)
        self.ready = self.receive()
        self.notices: list[str] = []
        self.cli = cli.with_env(MYCELIUM_SOCKET=self.ready.get("socket") or "")

    def send(self, *messages: dict[str, Any] | bytes) -> None:
        lines = [message if isinstance(message, bytes) else json.dumps(message).encode() for message in messages]
        self.process.stdin.write(b"\n".join([*lines, b""]))
        self.process.stdin.flush()

    def receive(self) -> dict[str, Any]:
        return json.loads(self.process.stdout.readline())

    def ask(self, kind: str, **fields: Any) -> dict[str, Any]:
        """The whole answer, with its `result` or `error`."""
        self.send({"type": kind, "id": 1, **fields})
        while (answer := self.receive()).get("type") == "notice":
            self.notices.append(answer["message"])
        return answer

    def family(self) -> list[psutil.Process]:
        """The server, the warm process and its forks, once a fork stands ready."""
        server = psutil.Process(self.process.pid)
        return [server, *eventually(lambda: len(found := server.children(recursive=True)) >= 2 and found)]

    def close(self) -> int:
        self.process.communicate()
        return self.process.returncode


@contextmanager
def serving(cli: Cli, *arguments: str, **settings: Any) -> Iterator[Server]:
    server = Server(cli, *arguments, **settings)
    try:
        yield server
    finally:
        if server.process.returncode is None:
            server.close()
