"""`/mycelium`, the status line and the skills."""

import re
import subprocess
from collections.abc import Iterator

import pytest

from mycelium import Journal, __version__
from mycelium.cli import app
from tests.pi.observing import ops
from tests.support.cli import ROOT
from tests.support.pi import EXTENSION, MODEL_ARGS, PI, Sandbox, text_of
from tests.support.server import eventually


class Terminal:
    """Pi's real interface, in a tmux server of the test's own."""

    def __init__(self, box: Sandbox) -> None:
        self._box = box
        self.tmux("new-session", "-d", "-x", "200", "-y", "100", str(PI), *MODEL_ARGS)

    def tmux(self, *args: str) -> str:
        # The socket's path is relative because a whole one may be too long.
        command = ["tmux", "-f", "/dev/null", "-S", "../tmux", *args]
        return subprocess.run(command, cwd=self._box.project, env=self._box.env, capture_output=True, text=True).stdout

    def screen(self) -> str:
        return self.tmux("capture-pane", "-p")

    def expect(self, *texts: str) -> None:
        eventually(lambda: all(text in self.screen() for text in texts), self.screen)

    def enter(self, line: str) -> None:
        self.tmux("send-keys", "-l", line)
        self.expect(line)
        self.tmux("send-keys", "Enter")


@pytest.fixture
def terminal(box: Sandbox) -> Iterator[Terminal]:
    Journal(box.global_journal, agent_id="alice").write("db.md", "We chose Postgres.\n", rationale="after the outage")
    opened = Terminal(box)
    yield opened
    opened.tmux("kill-server")


def test_in_the_terminal(box: Sandbox, terminal: Terminal) -> None:
    terminal.expect("memory: global", "mycelium.ts", "mycelium-review", "mycelium-tidy")
    terminal.enter("/mycelium")
    terminal.expect(f"{box.global_journal} (global)", "Health   good", "after the outage")
    terminal.enter("/mycelium search which postgres")
    terminal.expect("We chose Postgres.")
    terminal.enter("/mycelium history db.md --patch")
    terminal.expect("+We chose Postgres.")
    terminal.enter("/mycelium doctor")
    terminal.expect("this Pi session found it", "healthy")
    terminal.enter("/mycelium reload")
    terminal.expect("Memory reloaded")
    assert box.model.requests == []

    box.model.load(["All tidy.", "All reviewed."])
    terminal.enter("/skill:mycelium-tidy now")
    terminal.expect("All tidy.")
    terminal.enter("/skill:mycelium-review now")
    terminal.expect("All reviewed.")
    asked = [text_of(request["messages"][-1]["content"]) for request in box.model.requests]
    assert "# Tidy the journal" in asked[0]
    assert "# Review the journal's history" in asked[1]
    terminal.tmux("send-keys", "C-d")
    eventually(lambda: ops(box.global_journal, "session_shutdown"))


def test_what_is_typed_or_stored_stays_text(box: Sandbox) -> None:
    journal = Journal(box.global_journal)
    journal.write("my notes.md", "--help \x1b]0;title\x07 $(touch ran)\n")
    journal.write("long.md", "line\n" * 5000)
    with box.rpc() as pi:
        assert "my notes.md" in pi.command("/mycelium search --help $(touch ran)")
        assert "\\x1b]0;title\\x07" in pi.command("/mycelium history 'my notes.md' -p")
        assert pi.command("/mycelium history -p").count("\n") < 210
        assert "try search, history, doctor, reload" in pi.command("/mycelium constructor")
        assert "say what to look for" in pi.command("/mycelium search")
        assert all(
            "in a shell" in pi.command(f"/mycelium history {flag}") for flag in ("--follow", "--follow=1", "-pf")
        )
    assert not any("\x1b" in shown for shown in pi.notifications)
    assert not (box.project / "ran").exists()
    assert pi.requests == []


@pytest.mark.parametrize("name", ["mycelium-tidy", "mycelium-review"])
def test_a_skill_is_short_and_its_commands_are_real(name: str) -> None:
    text = (EXTENSION / "skills" / name / "SKILL.md").read_text()
    assert re.match(rf"---\nname: {name}\ndescription: [^\n]{{20,120}}\n---\n", text)
    assert len(text) < 2500
    calls = re.findall(r"`mycelium (\w+)([^`]*)`", text)
    assert calls
    for command, rest in calls:
        flags = {flag for parameter in app.load(command).params for flag in parameter.opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= flags, command


def test_the_stub_succeeds_at_every_command() -> None:
    for command in app.MODULES:
        done = subprocess.run([ROOT / "stub" / "mycelium", command], input=b"", capture_output=True)
        assert (done.returncode, done.stderr) == (0, b""), command
    assert subprocess.check_output([ROOT / "stub" / "mycelium", "--version"], text=True) == f"mycelium {__version__}\n"
