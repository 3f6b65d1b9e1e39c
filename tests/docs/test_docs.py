"""The docs say what the program does: their examples run, their links lead somewhere, and the reference is current."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from mycelium.cli import app
from tests.docs import reference
from tests.support.cli import INSTALLED, ROOT
from tests.support.pi import Sandbox

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page: Path, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language: str) -> list:
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


def run(line: list[str], tmp_path: Path) -> None:
    with Sandbox(tmp_path, path=[INSTALLED.parent]) as box:
        subprocess.run(["git", "init", "--quiet"], cwd=box.project, check=True)
        done = subprocess.run(
            line, cwd=box.project, env=box.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("page", pages_with("sh"))
def test_shell_examples_run(page, tmp_path):
    run(["bash", "-exc", "".join(blocks(page, "sh"))], tmp_path)


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples_run(page, tmp_path):
    run([sys.executable, "-c", "".join(blocks(page, "python"))], tmp_path)


def test_the_examples_in_the_help_of_the_agents_commands_run(tmp_path):
    before = "echo 'We use Postgres.' | mycelium write notes/db.md; echo x | mycelium write runbooks/a.md"
    script = [
        f"export MYCELIUM_MOUNT=$PWD/{name}{number}; {before}\necho more | mycelium append notes/db.md; {example}"
        for name in app.AGENT_COMMANDS
        for number, example in enumerate(app.load(name).examples)
    ]
    run(["bash", "-exc", "\n".join(script)], tmp_path)


def test_the_reference_is_the_help():
    assert (ROOT / "docs/commands.md").read_text() == reference.page(), reference.__doc__


def test_help_groups_every_command_and_a_wrong_guess_gets_a_pointer(cli):
    shown = cli("--help").out
    assert re.findall(r"^(\w[\w ]+):$", shown, re.MULTILINE) == ["Options", *app.TIERS]
    assert re.findall(r"^  ([a-z]+)  ", shown, re.MULTILINE) == list(app.MODULES)
    assert "Everyday:" in cli(code=2).err
    assert "did you mean `read`?" in cli("cat", "a.md", code=2).err


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`]*`", "", page.read_text())
        ):
            linked = page.parent / target if target else page
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor and linked.exists() else []
            slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not linked.exists() or (anchor and anchor not in slugs):
                broken.append(f"{page.name}: {target}#{anchor}")
    assert broken == []
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"({os.path.relpath(page, ROOT)})" not in readme] == []
