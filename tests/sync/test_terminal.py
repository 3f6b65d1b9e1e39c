"""A remote that wants a password, and a person at a terminal to type it."""

import os
import pty
import select
import sys
from dataclasses import replace
from pathlib import Path
from subprocess import Popen

from tests.sync.team import Machine, Team, files_in, served

PASSWORD = "correct-" + "horse"
# A process gets its controlling terminal by opening one as the leader of a session.
ON_TERMINAL = "import os, sys; os.login_tty(os.open(sys.argv[1], os.O_RDWR)); os.execv(sys.argv[2], sys.argv[2:])"


def at_terminal(machine: Machine, password: str, *arguments: str) -> tuple[int, str]:
    """Answers each prompt. Returns the exit code and the screen, once no process has the terminal open."""
    keyboard, terminal = pty.openpty()
    environment = {name: value for name, value in machine.cli.env.items() if "ASKPASS" not in name}
    environment.pop("GIT_TERMINAL_PROMPT", None)
    command = [sys.executable, "-c", ON_TERMINAL, os.ttyname(terminal), str(machine.cli.program), "sync", *arguments]
    screen = b""
    with Popen(command, env=environment, stdin=terminal) as running:
        os.close(terminal)
        try:
            while select.select([keyboard], [], [], 60)[0] and (shown := os.read(keyboard, 4096)):
                screen += shown
                if screen.endswith(b"': "):
                    is_name = screen.rpartition(b"\n")[2].startswith(b"Username")
                    os.write(keyboard, b"me\n" if is_name else password.encode())
        except OSError:  # how Linux says that the other end is closed
            running.wait()
        finally:
            os.close(keyboard)
    return running.returncode, screen.decode()


def test_the_password_is_asked_for_once_and_kept_nowhere(team: Team, home: Path) -> None:
    one = team.machine("one")
    one.write("a.md", "a\n")

    with served(team, login=f"me:{PASSWORD}") as remote:
        code, screen = at_terminal(one, PASSWORD + "\n", remote)

        assert (code, screen.count("Password for"), PASSWORD in screen) == (0, 1, False)
        assert "a.md" in team.published()
        assert not any(PASSWORD.encode() in content for content in (files_in(home) | files_in(one.folder)).values())
        assert "needs credentials" in one.cli("sync", code=1).err


def test_a_wrong_password_or_an_interrupt_leaves_a_working_journal(team: Team) -> None:
    one = team.machine("one")
    one.write("a.md", "a\n")

    with served(team, login=f"me:{PASSWORD}") as remote:
        code, screen = at_terminal(one, "wrong\n", remote)
        assert (code, screen.count("Password for"), "needs credentials" in screen) == (1, 1, True)
        code, screen = at_terminal(one, "\x03", remote)
        assert (code != 0, "Traceback" in screen) == (True, False)

    one.write("a.md", "works\n")


def test_a_timeout_at_the_prompt_gives_the_terminal_back(team: Team) -> None:
    one = team.machine("one")
    one.write("a.md", "a\n")
    shell = team.folder / "shell"
    wait_for_echo = "for _ in $(seq 30); do stty -a | grep -q ' echo ' && exit 0; sleep 1; done; exit 1"
    shell.write_text(f'#!/bin/sh\n"{one.cli.program}" "$@"\n{wait_for_echo}\n')
    shell.chmod(0o755)
    one.cli = replace(one.cli, program=shell)

    with served(team, login=f"me:{PASSWORD}") as remote:
        code, screen = at_terminal(one, "", remote, "--timeout", "10")

    assert (code, "Password for" in screen, "gave up after 10 s" in screen) == (0, True, True)
