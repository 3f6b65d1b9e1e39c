"""What takes too long for one hook is left to finish, and serves the next."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from mycelium import Journal
from mycelium.hosts import hook, maintenance, prompt
from mycelium.hosts.hook_events import Hook
from mycelium.journal import advice, userconfig
from tests.support.cli import Cli
from tests.support.hooks import Host
from tests.support.server import eventually


def held_until(release: Path, work: Callable[..., Any]) -> Callable[..., Any]:
    def held(*arguments: object) -> Any:
        eventually(release.exists)
        return work(*arguments)

    return held


def test_recall_catches_up_with_an_index_that_is_far_behind(cli: Cli, journal: Journal, mount: Path) -> None:
    cli("config", "recall", "on")
    journal.write("deploy.md", "The staging deploy needs the blue VPN profile.\n")
    for note in range(20):
        (mount / f"{note}.md").write_text("".join(f"Item {note}x{line} was packed.\n\n" for line in range(5000)))
    host, asked = Host("codex", cli), "which VPN profile does the staging deploy need?"
    assert any("blue VPN" in host.context("UserPromptSubmit", prompt=asked) for _ in range(6))


def test_a_slow_prompt_is_pointed_to(mount: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("MYCELIUM_MOUNT", str(mount))
    monkeypatch.setattr(hook, "_PROMPT_WAIT_SECONDS", 0.05)
    monkeypatch.setattr(prompt, "compose", held_until(tmp_path / "go", lambda _: (tmp_path / "done").touch()))
    reply = hook.answer(Hook("codex", {"hook_event_name": "SubagentStart"}), pytest.fail)
    (tmp_path / "go").touch()
    assert "Run `mycelium prompt`" in str(reply)
    held_until(tmp_path / "done", lambda: None)()


def test_slow_findings_reach_the_next_session(
    journal: Journal, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    journal.write("a.md", "See [the plan](gone.md).\n")
    with monkeypatch.context() as slow:
        slow.setattr(maintenance, "_HOOK_WAIT_SECONDS", 0.05)
        slow.setattr(advice, "findings", held_until(tmp_path / "go", advice.findings))
        ended, inherited = os.pipe()
        first = maintenance.line_for_hook(journal.store)
    os.close(inherited)
    (tmp_path / "go").touch()
    with open(ended) as until_the_look_ends:
        until_the_look_ends.read()
    monkeypatch.setattr(advice, "findings", None)  # no second look
    monkeypatch.setattr(maintenance, "_HOOK_WAIT_SECONDS", 60)
    lines = [first, maintenance.line_for_hook(journal.store), maintenance.line_for_hook(journal.store)]
    assert ["1 broken link" in line for line in lines] == [False, True, False]


@pytest.mark.slow
def test_a_hook_ends_though_every_option_stalls(cli: Cli, journal: Journal) -> None:
    cli("config", "peers", "off")
    for key in ("recall", "nudge"):
        os.mkfifo(f"{userconfig.folder_for(journal.path)}/{key}")
    assert Host("claude", cli)("UserPromptSubmit", prompt="go").err.count("gave up") == 2
