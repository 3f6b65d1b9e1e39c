"""`mycelium hook`, given the JSON that Claude Code and Codex document."""

import fcntl
import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support import patient
from tests.support.cli import BINARY, INSTALLED, Cli, logged
from tests.support.conformance import violations
from tests.support.hooks import Host
from tests.support.server import eventually

both_hosts = pytest.mark.parametrize("name", ["claude", "codex"])


def events(mount: Path) -> list[dict]:
    return [entry for entry in logged(mount) if "payload" in entry]


@both_hosts
def test_a_session_gets_the_prompt_and_logs_portable_events(cli: Cli, mount: Path, name: str) -> None:
    host = Host(name, replace(cli, program=BINARY))
    host.cli("write", "MYCELIUM_MEMORY.md", stdin="# Conventions\n")
    context = host.context("SessionStart", source="startup", model="m-1")
    prompt = host.cli.with_env(MYCELIUM_AGENT_ID=host.agent, MYCELIUM_SESSION_ID=host.session)("prompt").out
    assert context == f"{prompt}Here, run `mycelium` as: {BINARY}"
    assert "read MYCELIUM_MEMORY.md" in context
    tool = {"tool_name": "Bash", "tool_use_id": "call-1", "tool_input": {"command": "private"}}
    for event, fields in [
        ("UserPromptSubmit", {"prompt": "private \ud83d"}),
        ("PreToolUse", tool),
        ("PostToolUse", tool | {"tool_response": {"stdout": "private", "stderr": ""}, "duration_ms": 12.4}),
        ("Stop", {"last_assistant_message": "private"}),
        ("PreCompact", {"trigger": "auto", "custom_instructions": "private"}),
        ("PostCompact", {"trigger": "auto", "compact_summary": "private"}),
    ]:
        assert host(event, **fields).stdout == b""
    assert host.context("SessionStart", source="compact") == context == host.context("SubagentStart", agent_id="a")
    host("SessionEnd", reason="other")
    seen = events(mount)
    ops = ["session_startup", "turn_start", "tool_start", "tool_end", "turn_end", "compaction", "session_shutdown"]
    assert [entry["op"] for entry in seen] == ops
    assert {(entry["agent_id"], entry["session_id"]) for entry in seen} == {(host.agent, host.session)}
    assert seen[3]["payload"].items() >= {"tool_name": "Bash", "duration_ms": 12, "output_chars": 7}.items()
    assert not violations(seen)
    assert "private" not in json.dumps(seen)


@both_hosts
def test_a_new_journal_is_seeded_before_its_first_prompt(cli: Cli, tmp_path: Path, name: str) -> None:
    host = Host(name, replace(cli, program=patient.program(tmp_path)))
    assert "read MYCELIUM_MEMORY.md" in host.context("SessionStart")


def test_each_kind_of_start_and_a_failed_tool_are_told_apart(cli: Cli, mount: Path) -> None:
    host = Host("claude", cli)
    for source in ("resume", "clear", "fork"):
        host("SessionStart", source=source)
    host("PostToolUseFailure", tool_name="\ud83d" + "x" * 5000, tool_use_id="1", error="private", duration_ms=-1)
    *starts, failed = events(mount)
    assert [entry["op"] for entry in starts] == ["session_resume", "session_new", "session_fork"]
    assert failed["payload"]["is_error"] is True
    assert not violations([*starts, failed])


def test_the_journal_is_the_sessions_and_an_unapproved_one_is_named(cli: Cli, tmp_path: Path) -> None:
    user, approved, cloned = replace(cli, mount=None), tmp_path / "approved", tmp_path / "cloned"
    (cloned / ".pi/pi-mycelium/journal").mkdir(parents=True)
    approved.mkdir()
    journal = Path(user("init", approved).out.strip())
    Host("codex", user)("Stop", cwd=str(approved))
    Host("claude", user.with_env(CLAUDE_PROJECT_DIR=str(approved)))("Stop", cwd=str(cloned))
    assert len(events(journal)) == 2
    assert "not approved" in Host("codex", user)("SessionStart", cwd=str(cloned)).json["systemMessage"]
    assert list((cloned / ".pi/pi-mycelium/journal").iterdir()) == []


@pytest.mark.parametrize(
    ("outer", "expected"), [("pi-agent", ("claude-code", "own")), ("alice", ("alice", "session-1"))]
)
def test_claude_keeps_a_chosen_identity_but_not_an_outer_agents(
    cli: Cli, mount: Path, outer: str, expected: tuple
) -> None:
    cli.with_env(MYCELIUM_AGENT_ID=outer)("hook", "claude", stdin='{"hook_event_name": "Stop", "session_id": "own"}')
    eventually(lambda: logged(mount))
    assert [(entry["agent_id"], entry["session_id"]) for entry in logged(mount)] == [expected]


def test_claudes_shell_gets_the_journal_and_identity_as_plain_text(cli: Cli, mount: Path, tmp_path: Path) -> None:
    file, session = tmp_path / "env.sh", "it's $(touch oops)"
    file.write_text("export THEIRS=1")
    Host("claude", cli.with_env(CLAUDE_ENV_FILE=str(file)), session)("SessionStart")
    script = '. ./env.sh; echo "$THEIRS|$MYCELIUM_MOUNT|$MYCELIUM_AGENT_ID|$MYCELIUM_SESSION_ID"'
    assert (
        subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True) == f"1|{mount}|claude-code|{session}\n"
    )


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "c-1"}, ("claude-code", "c-1")),
        ({"CODEX_THREAD_ID": "t-1"}, ("codex", "t-1")),
        ({"CODEX_THREAD_ID": "t-1", "MYCELIUM_AGENT_ID": "reviewer"}, ("reviewer", "t-1")),
    ],
)
def test_plain_commands_take_the_hosts_identity(cli: Cli, mount: Path, variables: dict, expected: tuple) -> None:
    cli.with_env(MYCELIUM_AGENT_ID="", MYCELIUM_SESSION_ID="").with_env(**variables)("write", "a.md", stdin="x")
    assert [(entry["agent_id"], entry["session_id"]) for entry in logged(mount)] == [expected]


@pytest.mark.parametrize("sent", [b"", b"{", b"[]", b"\xff", b'{"hook_event_name": 7}', b"[" * 100_000], ids=len)
def test_bad_input_is_named_and_blocks_nothing(cli: Cli, mount: Path, sent: bytes) -> None:
    done = cli("hook", "claude", stdin=sent)
    assert (done.stdout, done.err.count("\n")) == (b"", 1)
    assert not mount.exists()


@pytest.mark.parametrize("arguments", [[], ["cursor"], ["claude", "--fast"], ["claude", "extra"]])
def test_a_usage_error_is_not_exit_two(cli: Cli, arguments: list[str]) -> None:
    assert "claude|codex" in cli("hook", *arguments, code=1).err


def test_input_saved_on_windows_is_read(cli: Cli) -> None:
    sent = '\ufeff{\r\n"hook_event_name": "SessionStart"\r\n}\r\n'
    assert "You have a memory" in cli("hook", "codex", stdin=sent).json["hookSpecificOutput"]["additionalContext"]


def test_a_journal_that_cannot_be_written_is_reported(cli: Cli, mount: Path, tmp_path: Path) -> None:
    cli = replace(cli, program=patient.program(tmp_path))
    mount.write_text("a file")
    assert "not a folder" in Host("codex", cli)("SessionStart").json["systemMessage"]
    assert "not a folder" in Host("codex", cli)("Stop").err


def test_a_held_lock_neither_holds_the_host_nor_loses_the_event(cli: Cli, mount: Path) -> None:
    cli("write", "a.md", stdin="x")
    with open(mount / "_lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "You have a memory" in Host("claude", cli).context("SessionStart", settle=False)
        assert events(mount) == []
    eventually(lambda: events(mount))
    assert [entry["op"] for entry in events(mount)] == ["session_startup"]


def test_a_hook_does_not_import_what_it_does_not_use(cli: Cli) -> None:
    imported = Host("claude", cli.with_env(PYTHONPROFILEIMPORTTIME="1"))("Stop").err
    assert "mycelium.hosts.hook" in imported
    assert not [name for name in (" mcp", "pydantic", "tomlkit", "mycelium.search", "recall") if name in imported]


@pytest.mark.parametrize(
    ("variable", "setting"),
    [("CLAUDECODE", "sandbox.filesystem.allowWrite"), ("CODEX_THREAD_ID", "sandbox_workspace_write.writable_roots")],
)
def test_a_refused_write_names_the_hosts_setting(cli: Cli, variable: str, setting: str) -> None:
    cli("write", "a.md", stdin="kept")
    script = 'mount --bind -o ro "$MYCELIUM_MOUNT" "$MYCELIUM_MOUNT" && exec "$0" "$@"'
    outside = replace(cli, program=Path("unshare"))
    inside, read_only = outside.with_env(**{variable: "1"}), ("-rm", "sh", "-c", script, INSTALLED)
    assert setting in inside(*read_only, "append", "a.md", stdin="more", code=1).err
    assert "sandbox" not in outside(*read_only, "append", "a.md", stdin="more", code=1).err
    assert "sandbox" not in inside(*read_only, "read", "missing.md", code=1).err
    assert inside(*read_only, "read", "a.md").out == "kept"
