"""Completion as a person meets it: a real shell on a terminal, and the Tab key."""

import os
import pty
import select
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from mycelium import Journal
from tests.support.cli import Cli
from tests.support.packages import FOLDER

SHELLS = {
    "bash": (["bash", "--norc", "-i"], 'eval "$(_MYCELIUM_COMPLETE=bash_source mycelium)"'),
    "zsh": (["zsh", "-fi"], 'autoload compinit; compinit -uD; eval "$(_MYCELIUM_COMPLETE=zsh_source mycelium)"'),
    "fish": (["fish", "--no-config", "-i"], "_MYCELIUM_COMPLETE=fish_source mycelium | source"),
}
NOTES = {"ops/deploys.md": "ops/d", "my notes, $(echo x) *.md": "my", "two words/café.md": "two\\ words/c"}
NOTES |= {"it's $HOME.md": "'it", 'say "`id`".md': '"say'}


@pytest.fixture
def frozen(cli: Cli) -> Cli:
    return replace(cli, program=FOLDER / "mycelium").with_env(PATH=f"{FOLDER}:{os.environ['PATH']}", LANG="C.UTF-8")


def type_into(shell: list[str], lines: list[str], cli: Cli) -> str:
    """Types each line once the one before has run, and returns what the terminal showed."""
    terminal, far_end = pty.openpty()
    streams = {"stdin": far_end, "stdout": far_end, "stderr": far_end}
    shown = b""
    with subprocess.Popen(
        ["setsid", "--ctty", *shell], env=cli.env | {"TERM": "vt100"}, cwd=cli.cwd, **streams
    ) as process:
        os.close(far_end)
        try:
            for number, line in enumerate(lines):
                os.write(terminal, f"{line}; echo done''{number}\r".encode())
                while f"done{number}".encode() not in shown:
                    assert select.select([terminal], [], [], 60)[0], shown
                    shown += os.read(terminal, 4096)
        finally:
            process.kill()
            os.close(terminal)
    return shown.decode(errors="replace")


@pytest.mark.parametrize("shell", ["bash", *(pytest.param(name, marks=pytest.mark.slow) for name in ("zsh", "fish"))])
def test_tab_completes_commands_options_and_note_paths(
    frozen: Cli, journal: Journal, tmp_path: Path, shell: str
) -> None:
    for path in NOTES:
        journal.write(path, f"This is {path}\n")
    command, setup = SHELLS[shell]
    lines = [f"mycelium rea\t{typed}\t >> read.txt" for typed in NOTES.values()]
    shown = type_into(command, [setup, *lines, "mycelium ls --recur\t > listed.txt"], frozen)
    assert (tmp_path / "read.txt").read_text() == "".join(f"This is {path}\n" for path in NOTES), shown
    assert set((tmp_path / "listed.txt").read_text().splitlines()) >= set(NOTES), shown


def test_completing_creates_no_journal(frozen: Cli, mount: Path) -> None:
    asking = frozen.with_env(_MYCELIUM_COMPLETE="bash_complete", COMP_WORDS="mycelium read ", COMP_CWORD="2")
    assert asking().out.strip() == ""
    assert not mount.exists()


def test_an_unknown_shell_is_named(frozen: Cli) -> None:
    assert "'tcsh_source'; set it to bash_source" in frozen.with_env(_MYCELIUM_COMPLETE="tcsh_source")(code=2).err
