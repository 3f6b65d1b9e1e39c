"""One call at a time, through each interface, beside Go, ripgrep and the floor."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from mycelium import Journal
from tests.benchmarks import cases, timing
from tests.benchmarks.cases import Case, Fields
from tests.support.cli import BINARY, ROOT, Cli
from tests.support.server import serving

FOLDER = ROOT / "dist/folder/mycelium/mycelium"
FLOOR = ROOT / "dist/floor/floor/floor"
GO = ROOT / "dist/tools/go-mycelium"
_SETTLING_SECONDS = 8  # for the server's first look at every note
_HOOK = '{"hook_event_name":"%s","session_id":"s","source":"startup","tool_name":"Bash","tool_use_id":"t"}'

Table = dict[str, dict[str, float]]


@contextmanager
def mcp_client(cli: Cli) -> Iterator[Callable[[str, Fields], None]]:
    """Bare JSON-RPC, so that no client library's time is counted."""
    with cli.start("mcp") as server:

        def send(message: Fields) -> None:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()

        def ask(method: str, **parameters: object) -> None:
            send({"id": 1, "method": method, "params": parameters})
            answer = json.loads(server.stdout.readline())
            if "error" in answer or answer["result"].get("isError"):
                raise RuntimeError(answer)

        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "bench", "version": "1"})
        send({"method": "notifications/initialized"})
        yield lambda tool, fields: ask("tools/call", name=tool, arguments=fields)


def agents_commands(cli: Cli, pip: Path, seed: int, rounds: int, wanted: Callable[[str], bool]) -> Table:
    journal, table = Journal(cli.mount), {}

    def run(program: Path, env: dict[str, str], case: Case) -> float:
        fields = case.fields()
        time.sleep(timing.PAUSE_SECONDS)
        return timing.spawn([program, *case.line(fields)], env, cli.cwd, fields.get("content", ""))

    def ripgrep(case: Case) -> float:
        fields = case.fields()
        where = [cli.mount / "_activity"] if "path" in fields else ["--glob=!_*", cli.mount]
        return timing.spawn(
            ["rg", "-n", *["-F"] * ("regex" not in fields), fields["pattern"], *where], cli.env, cli.cwd
        )

    with serving(cli) as server, mcp_client(cli) as call_tool:
        time.sleep(_SETTLING_SECONDS)
        for case in cases.for_journal(journal, seed):
            if not wanted(case.name):
                continue
            trials = {"floor": partial(timing.spawn, [FLOOR], cli.env, cli.cwd)}
            if case.go_has_it:
                trials["go"] = partial(run, GO, cli.env, case)
            if case.command == "grep":
                trials["rg"] = partial(ripgrep, case)
            trials |= {
                "session": partial(run, FOLDER, server.cli.env, case),
                "folder": partial(run, FOLDER, cli.env, case),
                "binary": partial(run, BINARY, cli.env, case),
                "pip": partial(run, pip, cli.env, case),
                "mcp": lambda case=case: timing.clocked(partial(call_tool, case.command, case.fields())),
                "python": lambda case=case: timing.clocked(partial(case.through_api, journal, case.fields())),
            }
            table[case.name] = timing.medians(trials, rounds)
    return table


def other_commands(cli: Cli, pip: Path, wanted: Callable[[str], bool]) -> Table:
    """Those that always run in a process of their own."""
    journal, remote, table = Journal(cli.mount), cli.cwd / f"{cli.mount.name}.git", {}
    subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)

    def touch() -> None:
        journal.append("bench/touched.md", "a line")

    def nothing() -> None:
        pass

    commands = {
        "prompt": (["prompt"], "", nothing),
        "hook, session start": (["hook", "claude"], _HOOK % "SessionStart", nothing),
        "hook, tool event": (["hook", "claude"], _HOOK % "PostToolUse", nothing),
        "config": (["config"], "", nothing),
        "peers": (["peers"], "", nothing),
        "doctor": (["doctor"], "", nothing),
        "report": (["report"], "", nothing),
        "sync, no change": (["sync", remote], "", nothing),
        "sync, one note": (["sync", remote], "", touch),
        "forget PATH": (["forget", "bench/touched.md", "--yes"], "", touch),
    }

    def run(program: Path, line: list[str], stdin: str, prepare: Callable[[], None]) -> float:
        prepare()
        return timing.spawn([program, *line], cli.env, cli.cwd, stdin)

    for name, command in commands.items():
        if wanted(name):
            table[name] = timing.medians(
                {"binary": partial(run, BINARY, *command), "pip": partial(run, pip, *command)}, 3
            )
    return table
