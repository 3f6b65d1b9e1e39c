"""The options through hooks: each works when on, and is absent when off."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from mycelium import Journal
from tests.support import patient
from tests.support.cli import Cli
from tests.support.hooks import Host

STAMP = "2026-03-04T05:06:07.000Z"
TURNS = [f"0199aaaa-0000-7000-8000-00000000000{number}" for number in range(3)]


def said(role: str, name: str, parent: str | None, content: Any, **more: Any) -> dict[str, Any]:
    message = {"role": role, "content": content}
    return {"type": role, "uuid": name, "parentUuid": parent, "timestamp": STAMP, "message": message, **more}


def item(role: str, *texts: str) -> dict[str, Any]:
    content = [{"type": "output_text" if role == "assistant" else "input_text", "text": text} for text in texts]
    return codex_line("response_item", type="message", role=role, content=content)


def codex_line(kind: str, **payload: Any) -> dict[str, Any]:
    return {"timestamp": STAMP, "type": kind, "payload": payload}


# Each conversation is cut in two at its compaction. Whatever must not be kept says LEFT-OUT.
CLAUDE = (
    [
        {"type": "file-history-snapshot", "snapshot": "LEFT-OUT"},
        said("user", "u0", None, "LEFT-OUT caveat", isMeta=True),
        said("user", "u1", "u0", "Which database?<system-reminder>LEFT-OUT</system-reminder>"),
        said(
            "assistant", "a1", "u1", [{"type": "thinking", "thinking": "LEFT-OUT"}, {"type": "tool_use", "input": {}}]
        ),
        said(
            "user", "t1", "a1", [{"type": "tool_result", "content": "LEFT-OUT"}], toolUseResult={"stdout": "LEFT-OUT"}
        ),
        said("assistant", "a2", "t1", [{"type": "text", "text": "Postgres."}]),
        said("user", "x1", "a2", "LEFT-OUT, since the user rewound"),
        said("user", "c1", "a2", "<command-name>/compact</command-name>\n<command-args></command-args>"),
        said("user", "c2", "c1", "<local-command-stdout>LEFT-OUT</local-command-stdout>"),
    ],
    [
        {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None, "logicalParentUuid": "c2"},
        said("user", "s", "b", "LEFT-OUT summary", isCompactSummary=True),
        said("user", "u2", "s", [{"type": "text", "text": "And the cache?"}]),
        said("assistant", "a3", "u2", [{"type": "text", "text": "None yet."}]),
        said("assistant", "side", None, "LEFT-OUT subagent", isSidechain=True),
    ],
)
CODEX = (
    [
        codex_line("session_meta", id="thread", instructions="LEFT-OUT"),
        item("developer", "LEFT-OUT"),
        item(
            "user", "# AGENTS.md instructions for /w\nLEFT-OUT", "<environment_context>LEFT-OUT</environment_context>"
        ),
        codex_line("turn_context", turn_id=TURNS[0]),
        item("user", "Which database?"),
        codex_line("event_msg", type="user_message", message="Which database?"),
        codex_line("response_item", type="function_call_output", output="LEFT-OUT"),
        item("assistant", "Postgres."),
        codex_line("turn_context", turn_id=TURNS[1]),
        item("user", "LEFT-OUT, since the user rewound"),
        codex_line("event_msg", type="thread_rolled_back", num_turns=1),
    ],
    [
        codex_line("compacted", message="LEFT-OUT summary"),
        codex_line("turn_context", turn_id=TURNS[2]),
        item("user", "And the cache?"),
        item("assistant", "None yet."),
    ],
)


@pytest.fixture
def cli(cli: Cli, tmp_path: Path) -> Cli:
    return replace(cli, program=patient.program(tmp_path))


def write_lines(path: Path, lines: list[dict[str, Any]]) -> str:
    path.write_text("".join(json.dumps(line) + "\n" for line in lines) + '{"torn')
    return str(path)


def remember(home: Path, project: Path, text: str) -> None:
    memory = home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(project)) / "memory"
    memory.mkdir(parents=True)
    (memory / "MEMORY.md").write_text(text)


def captured(mount: Path) -> list[str]:
    text = "".join(path.read_text() for path in sorted(mount.glob("sessions/*.md")))
    assert "LEFT-OUT" not in text
    return re.findall(r"^## (?:User|Assistant).*\n\n(.*)", text, re.MULTILINE)


@pytest.mark.parametrize(("name", "halves"), [("claude", CLAUDE), ("codex", CODEX)], ids=["claude", "codex"])
def test_capture_keeps_the_active_branch_once(cli: Cli, mount: Path, tmp_path: Path, name: str, halves: Any) -> None:
    host, file, (early, late) = Host(name, cli), tmp_path / "transcript.jsonl", halves
    host("PreCompact", transcript_path=write_lines(file, early))
    assert captured(mount) == []
    cli("config", "capture", "on")
    host("PreCompact", transcript_path=str(file))
    assert captured(mount) == ["Which database?", "Postgres."]
    host("SessionEnd", transcript_path=write_lines(file, early + late))
    forked = [line | {"timestamp": "2026-05-05T00:00:00.000Z"} for line in early + late]
    Host(name, cli, "a-fork")("SessionEnd", transcript_path=write_lines(file, forked))
    assert captured(mount) == ["Which database?", "Postgres.", "And the cache?", "None yet."]
    assert host("SessionEnd", transcript_path=None).err == ""


def test_recall_adds_a_matching_passage_once(cli: Cli, journal: Journal) -> None:
    journal.write("deploy.md", "# Deploying\n\nThe staging deploy needs the blue VPN profile.\n")
    host, prompt = Host("codex", cli), "which VPN profile does the staging deploy need?"
    journal.search("deploy")
    assert host.context("UserPromptSubmit", prompt=prompt) == ""
    cli("config", "recall", "on")
    assert host.context("UserPromptSubmit", prompt="write a poem about autumn") == ""
    assert [host.context("UserPromptSubmit", prompt=prompt).count("blue VPN profile") for _ in range(2)] == [1, 0]


def test_nudge_comes_after_n_prompts_and_after_compaction(cli: Cli) -> None:
    host = Host("claude", cli)
    assert "mycelium-reminder" not in host.context("SessionStart", source="compact")
    cli("config", "nudge", "2")
    assert [bool(host.context("UserPromptSubmit", prompt="go")) for _ in range(3)] == [False, True, False]
    assert "just compacted" in host.context("SessionStart", source="compact")


def test_maintenance_speaks_once_a_day(cli: Cli, journal: Journal) -> None:
    journal.write("a.md", "See [the plan](gone.md).\n")
    journal.log("outdated", path="a.md")
    host = Host("claude", cli)
    assert "mycelium-reminder" not in host.context("SessionStart")
    cli("config", "maintenance", "on")
    assert ["mycelium-reminder" in host.context("SessionStart") for _ in range(2)] == [True, False]


def test_peers_are_the_other_hosts_and_fit_the_limit_in_any_script(cli: Cli, home: Path, tmp_path: Path) -> None:
    remember(home, tmp_path, "Tabs, not spaces.\n" + ("记" * 40 + "\n") * 150)
    assert "Tabs" not in Host("codex", cli).context("SessionStart")
    cli("config", "peers", "on")
    context = Host("codex", cli).context("SessionStart")
    assert "Tabs, not spaces." in context
    assert context.endswith("</mycelium-peers>")
    assert "Tabs" not in Host("claude", cli).context("SessionStart")


def test_peers_follow_claudes_file_tools_into_another_project_once(cli: Cli, home: Path, tmp_path: Path) -> None:
    other, host = tmp_path / "other", Host("claude", cli)
    (other / ".git").mkdir(parents=True)
    remember(home, other, "Tabs, not spaces.\n" + "And more.\n" * 190 + "x" * 20_000)
    reading = {"tool_name": "Read", "tool_use_id": "1", "tool_input": {"file_path": str(other / "a.py")}}
    assert host.context("PostToolUse", **reading) == ""
    cli("config", "peers", "on")
    host("SessionStart")
    assert "Tabs, not spaces." in host.context("PostToolUse", **reading)
    host("SessionStart", source="resume")
    assert host.context("PostToolUse", **reading) == ""
    host("SessionStart", source="compact")
    assert "Tabs, not spaces." in host.context("PostToolUse", **reading)


def test_claude_is_not_shown_the_one_memory_that_it_keeps_for_every_project(cli: Cli, home: Path) -> None:
    for folder in (".claude", "shared", "other/.git"):
        (home / folder).mkdir(parents=True)
    (home / ".claude/settings.json").write_text('{"autoMemoryDirectory": "~/shared"}')
    (home / "shared/MEMORY.md").write_text("Tabs, not spaces.\n")
    cli("config", "peers", "on")
    assert "Tabs" in Host("codex", cli, "another").context("SessionStart")
    host = Host("claude", cli)
    host("SessionStart")
    assert host.context("PostToolUse", tool_name="Read", tool_input={"file_path": str(home / "other/a.py")}) == ""
