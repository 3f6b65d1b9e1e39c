"""`mycelium mcp` as a real process, through the SDK's client and through Pi's built-in MCP."""

import json
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pytest
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters, types

from mycelium.cli import app
from tests.support.cli import BINARY, INSTALLED, Cli, logged
from tests.support.docs import example
from tests.support.pi import Sandbox
from tests.support.scripted_model import call

READ_ONLY = {"read", "ls", "grep", "search", "glob", "history", "status"}


@dataclass
class Tools:
    portal: BlockingPortal
    client: Client

    def result(self, name: str, **arguments: Any) -> types.CallToolResult:
        return self.portal.call(self.client.call_tool, name, arguments)

    def __call__(self, name: str, *, fails: bool = False, **arguments: Any) -> str:
        result = self.result(name, **arguments)
        assert result.is_error == fails, result.content
        return result.content[0].text


@contextmanager
def connected(cli: Cli, **settings: Any) -> Iterator[Tools]:
    server = StdioServerParameters(command=str(cli.program), args=["mcp"], env=cli.env, cwd=cli.cwd)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, **settings)) as client:
        yield Tools(portal, client)


@pytest.fixture
def tools(cli: Cli) -> Iterator[Tools]:
    with connected(cli) as started:
        yield started


def test_there_is_a_tool_for_each_command_with_its_options(tools: Tools, cli: Cli, mount: Path) -> None:
    listed = {tool.name: tool for tool in tools.portal.call(tools.client.list_tools).tools}
    assert list(listed) == [*app.AGENT_COMMANDS, "status"]
    assert {name for name, tool in listed.items() if tool.annotations.read_only_hint} == READ_ONLY
    assert listed["search"].input_schema["required"] == ["query"]
    only_for_a_shell = {"word", "follow", "stdin"}
    for name in app.AGENT_COMMANDS:
        options = {param.opts[0].lstrip("-").replace("-", "_") for param in app.load(name).params} - only_for_a_shell
        assert set(listed[name].input_schema["properties"]) - {"content"} == options, name
    assert tools.client.instructions.endswith(cli("prompt").out.rstrip("\n"))
    with pytest.raises(MCPError, match="no tool 'forget'"):
        tools.result("forget", path="a.md")
    assert not mount.exists()


def test_each_tool_answers_as_its_command_does(tools: Tools, cli: Cli, mount: Path) -> None:
    note = "# Database\n\nWe use Postgres. Café 😀\r\n"
    version = json.loads(tools("write", path="notes/db.md", content=note, rationale="kickoff"))["version"]
    assert tools("read", path="notes/db.md") == note == (mount / "notes/db.md").read_bytes().decode()
    tools("edit", path="notes/db.md", old="Postgres", new="Postgres 17", expected_version=version)
    tools("append", path="notes/db.md", content="Backups run nightly.")
    tools("mv", source="notes/db.md", destination="db.md")
    tools("rm", path="db.md")
    tools("restore", path="db.md")
    tools("log", op="decision", payload_json='{"n": 123456789012345678901234567890}')
    lesson = json.loads(tools("evolve", kind="lesson", rationale="Vacuum weekly"))["id"]
    tools("evolve", kind="convention", rationale="One file per decision")
    tools("evolve", retire=lesson, rationale="It is automatic")
    entries = logged(mount)
    assert [entry.get("via", entry["op"]) for entry in entries] == [
        *("write", "edit", "append", "mv", "rm", "restore", "decision"),
        *["evolve"] * 3,
    ]
    assert {(entry["agent_id"], entry["session_id"]) for entry in entries} == {("alice", "session-1")}
    assert entries[6]["payload"] == {"n": 123456789012345678901234567890}
    for line, arguments in {
        "read db.md --lines 1:1": {"path": "db.md", "lines": "1:1"},
        "ls --long --recursive": {"long": True, "recursive": True},
        "glob *.md": {"pattern": "*.md"},
        "grep -i -C 1 postgres": {"pattern": "postgres", "ignore_case": True, "context": 1},
        "search backup": {"query": "backup"},
        "history db.md --patch": {"path": "db.md", "patch": True},
        "evolve --list --kind lesson": {"list": True, "kind": "lesson"},
        "evolve --kinds": {"kinds": True},
    }.items():
        for form in ("text", "json"):
            printed = cli(*line.split(), "--format", form).out.rstrip("\n")
            assert printed
            assert tools(line.split()[0], **arguments, format=form).rstrip("\n") == printed
    for line, arguments in {
        "search zebra": {"query": "zebra"},
        "grep a|b": {"pattern": "a|b"},
        "ls nowhere": {"path": "nowhere"},
        "glob *.txt": {"pattern": "*.txt"},
        "read db.md --lines 90:": {"path": "db.md", "lines": "90:"},
        "history --agent bob": {"agent": "bob"},
    }.items():
        assert tools(line.split()[0], **arguments) == cli(*line.split()).err.rstrip("\n")
    assert str(mount) in tools("status")
    (mount / "db.md").write_text("by hand")
    assert "outside the CLI" in tools("status")


def test_the_rules_hold_and_a_refusal_changes_nothing(tools: Tools, mount: Path) -> None:
    tools("write", path="a.md", content="kept\n")
    conflict = json.loads(tools("write", path="a.md", content="x", expected_version="sha256:absent", fails=True))
    assert (conflict["error"], conflict["changed_by"]["agent_id"]) == ("conflict", "alice")
    for name, arguments, cause in [
        ("write", {"path": "a.md", "content": ""}, "allow-empty"),
        ("write", {"path": "../out.md", "content": "x"}, "out.md"),
        ("write", {"path": "_activity/x", "content": "x"}, "_activity"),
        ("write", {"path": "a.md", "content": "token ghp_" + "aB3" * 12}, "allow-secret"),
        ("write", {"path": "a.md", "content": "x", "expectedVersion": "sha256:absent"}, "expectedVersion"),
        ("edit", {"path": "a.md", "old": "kept"}, "new: field required"),
        ("read", {"path": "missing.md"}, "missing.md"),
        ("read", {"path": 7}, "path"),
        ("log", {"op": "write"}, "only the journal"),
        ("log", {"op": "x", "payload_json": "{"}, "not valid JSON"),
        ("evolve", {}, "give one of"),
        ("evolve", {"active": True, "kind": "lesson", "rationale": "lost if this were a query"}, "rationale"),
    ]:
        message = tools(name, **arguments, fails=True)
        assert cause in message
        assert "\n" not in message
    assert len(logged(mount)) == 1
    assert (mount / "a.md").read_text() == "kept\n"
    (mount / "latin.md").write_bytes(b"caf\xe9")
    assert json.loads(tools("read", path="latin.md"))["content_base64"] == "Y2Fm6Q=="
    assert "no match" in tools("grep", pattern="nowhere")
    assert tools("grep", pattern="kept", path=None, limit=None) == tools("grep", pattern="kept")
    assert "new: field required" in tools("edit", path="a.md", old="kept", new=None, fails=True)


def test_parallel_calls_lose_nothing(tools: Tools, mount: Path) -> None:
    lines = [f"line {number}" for number in range(20)]
    calls = [
        tools.portal.start_task_soon(tools.client.call_tool, "append", {"path": "a.md", "content": x}) for x in lines
    ]
    assert not any(started.result().is_error for started in calls)
    assert sorted((mount / "a.md").read_text().splitlines()) == sorted(lines)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_binary_serves_and_takes_its_identity_from_the_client(cli: Cli, mount: Path, mode: str) -> None:
    bare = replace(cli, program=BINARY).with_env(MYCELIUM_AGENT_ID="", MYCELIUM_SESSION_ID="")
    with connected(bare, mode=mode, client_info=types.Implementation(name="codex-mcp-client", version="1")) as tools:
        assert "You are codex." in tools.client.instructions
        tools("write", path="a.md", content="Deploys happen on Tuesdays.\n")
        tools("append", path="a.md", content="Never on Fridays.\n")
        assert "Tuesdays" in tools("search", query="when do we deploy")
        tools.portal.call(lambda: tools.client.call_tool("log", {"op": "seen"}, meta={"threadId": "thread-9"}))
    first, second, third = logged(mount)
    assert (first["agent_id"], first["session_id"]) == ("codex", second["session_id"])
    assert third["session_id"] == "thread-9"


@pytest.mark.parametrize("ending", [0, signal.SIGINT])
def test_noise_on_stdin_does_not_end_it_but_its_end_or_ctrl_c_does(cli: Cli, ending: int) -> None:
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
    with cli.start("mcp") as server:
        server.stdin.write(b"not json\n\xff\n" + request.encode() + b"\r\n")
        server.stdin.flush()
        answer = next(message for message in map(json.loads, server.stdout) if message.get("id") == 1)
        if ending:
            server.send_signal(ending)
            server.wait()
        _, errors = server.communicate()
    assert answer["result"]["serverInfo"]["name"] == "mycelium"
    assert server.returncode == -ending
    assert b"Traceback" not in errors


def test_pi_remembers_through_its_built_in_mcp(tmp_path: Path) -> None:
    with Sandbox(tmp_path) as box:
        config = json.loads(example("other-hosts.md", "json").replace("/path/to/mycelium", str(INSTALLED)))
        config["mcpServers"]["mycelium"] |= {"exposure": "direct", "timeout": 120}
        (box.agent_dir / "mcp.json").write_text(json.dumps(config))
        run = box.run(
            [
                call("mcp__mycelium__write", path="db.md", content="We use Postgres.\n"),
                call("mcp__mycelium__search", query="postgres"),
                call("mcp__mycelium__read", path="missing.md"),
            ]
        )
    assert [result.is_error for result in run.tool_results] == [False, False, True]
    assert "We use Postgres." in run.tool_results[1].text
    assert [entry["agent_id"] for entry in logged(box.global_journal)] == ["pi-agent"]
