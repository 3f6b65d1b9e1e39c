"""`install pi` with real Pi."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.support.cli import BINARY, INSTALLED, ROOT
from tests.support.pi import Sandbox
from tests.support.scripted_model import bash, call


@pytest.fixture
def box(tmp_path: Path) -> Iterator[Sandbox]:
    with Sandbox(tmp_path) as sandbox:
        yield sandbox


def mycelium(box: Sandbox, *words: str, program: Path = INSTALLED, code: int = 0) -> str:
    done = subprocess.run([program, *words], env=box.env, cwd=box.project, input="", capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    return done.stdout + done.stderr


def test_the_binary_alone_gives_pi_a_memory_and_takes_it_away(box: Sandbox) -> None:
    settings = json.loads((box.agent_dir / "settings.json").read_text())
    mycelium(box, "install", "pi", "--mcp", "--yes", program=BINARY)
    assert "nothing to change" in mycelium(box, "install", "pi", "--mcp", program=BINARY)
    assert (box.home / ".local/share/mycelium/pi-mycelium/bin/mycelium").readlink() == BINARY
    run = box.run([bash("echo 'We use Postgres.' | mycelium write db.md"), call("mcp__mycelium__read", path="db.md")])
    assert "You have a memory" in run.section()
    assert "mycelium-tidy" in run.system_prompt()
    assert run.tool_results[1].text.strip() == "We use Postgres."
    mycelium(box, "uninstall", "pi", "--yes", program=BINARY)
    assert json.loads((box.agent_dir / "settings.json").read_text()) in (settings, settings | {"packages": []})
    assert not (box.agent_dir / "mcp.json").exists()
    assert not (box.home / ".local/share/mycelium/pi-mycelium").exists()
    assert (box.global_journal / "db.md").read_text() == "We use Postgres.\n"


@pytest.mark.parametrize(
    ("script", "cause"), [("echo 'SyntaxError: old Node' >&2; exit 1", "old Node"), ("exit 0", "did not change")]
)
def test_a_pi_that_fails_is_no_success_and_a_rerun_finishes(box: Sandbox, script: str, cause: str) -> None:
    path, broken = box.env["PATH"], box.root / "broken" / "pi"
    broken.parent.mkdir()
    broken.write_text(f"#!/bin/sh\n{script}\n")
    broken.chmod(0o755)
    box.env["PATH"] = f"{broken.parent}:{path}"
    said = mycelium(box, "install", "pi", "--yes", code=1)
    assert cause in said
    assert "Installed" not in said
    box.env["PATH"] = path
    mycelium(box, "install", "pi", "--yes")
    assert "pi-mycelium" in box.cli("list").stdout


def test_nothing_changes_without_pi_or_beside_another_copy(box: Sandbox) -> None:
    box.env["PATH"] = str(box.project)
    assert "`pi` is not on PATH" in mycelium(box, "install", "pi", "--yes", code=1)
    box.attach()
    assert "pi remove" in mycelium(box, "install", "pi", "--yes", code=1)
    assert not (box.home / ".local").exists()


def test_a_clone_of_any_name_is_another_copy_until_the_advice_is_followed(box: Sandbox) -> None:
    clone = box.root / "my memory"
    clone.mkdir()
    shutil.copy(ROOT / "package.json", clone)
    assert box.cli("install", clone).returncode == 0
    advice = mycelium(box, "install", "pi", "--yes", code=1).split("`")[1]
    subprocess.run(advice, shell=True, env=box.env, cwd=box.project, capture_output=True, check=True)
    mycelium(box, "install", "pi", "--yes")
    assert "my memory" not in box.cli("list").stdout


def test_a_clone_that_was_deleted_does_not_stand_in_the_way(box: Sandbox) -> None:
    (box.agent_dir / "settings.json").write_text(json.dumps({"packages": [str(box.root / "gone" / "mycelium")]}))
    mycelium(box, "install", "pi", "--yes")
    assert "You have a memory" in box.run(["done"]).section()
