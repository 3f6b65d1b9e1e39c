"""Every example in the docs and in the help is run, here or by the test that is named for it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from mycelium.cli import app
from tests.support.cli import INSTALLED, ROOT
from tests.support.docs import PAGES, blocks, example
from tests.support.pi import Sandbox

# For each command of a `text` block, by its start: the file that runs it, and a test or target there.
RUN_ELSEWHERE = {
    "make demo": "tests/packaging/test_checkout.py test_the_demo_shows",
    "make install": "tests/packaging/test_checkout.py test_install_picks",
    "make test": ".ci/run test",
    "mycelium install pi": "tests/packaging/test_python_packages.py test_an_install_runs",
    "pip install '/path/to/clone[semantic]'": "Makefile [semantic]",
    "pip install ": "tests/packaging/test_python_packages.py test_an_install_runs",
    "npm_config_offline=true pi install": "tests/packaging/test_npm.py test_the_tarballs_install",
    "pi install /path/to/clone": "tests/packaging/test_npm.py test_a_clone_uses",
    "pi install -l": "tests/pi/test_scopes.py test_a_project_install",
    "pi -e": "tests/pi/test_scopes.py test_dash_e_creates",
    "cd extensions/pi-mycelium": "tests/pi/test_sdk_hosts.py test_the_example_runs",
    ".venv/bin/python -m tests.support.conformance": "tests/pi/test_sdk_hosts.py test_the_example_runs",
    "mycelium search --semantic": "tests/search/test_semantic.py test_a_query_that_shares_no_word",
    "python -m tests.benchmarks.retrieval ": "tests/search/test_retrieval_benchmark.py test_recall_and_rank",
}
PROGRAMS = ("make ", "mycelium ", "pip ", "pi ", "npm", "node ", "cd ", "git ", "python ", ".venv/")
# Benchmarks are measurements, and too long for a test.
MEASUREMENTS = ("make bench", "python -m tests.benchmarks")


def pages_with(language: str) -> list:
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


def run(line: list[str], tmp_path: Path) -> str:
    with Sandbox(tmp_path, path=[INSTALLED.parent]) as box:
        subprocess.run(["git", "init", "--quiet"], cwd=box.project, check=True)
        done = subprocess.run(
            line, cwd=box.project, env=box.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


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


def test_the_examples_in_the_help_of_the_other_commands_run(tmp_path):
    before = """
        git init --quiet --bare ~/memory.git; mkdir -p ~/notes ~/src/app; export BROWSER=true
        echo 'a note' > ~/notes/a.md; echo 'a leaked password' | tee leaked.txt | mycelium write notes/keys.md
        echo '{"type":"session","id":"s1"}' > session.jsonl
    """
    stand_ins = {
        r"git@example\S+": "~/memory.git",
        r"\S+SESSION.jsonl": "session.jsonl",
        r"install claude$": "install claude --yes",  # there is no terminal to ask on
    }
    # `watch` ends only at Ctrl-C, and tests/session/test_watch.py runs it.
    others = [name for name in app.MODULES if name not in (*app.AGENT_COMMANDS, "init", "watch")]
    script = "\n".join(line for name in others for line in app.load(name).examples)
    for named, stand_in in stand_ins.items():
        script = re.sub(named, stand_in, script, flags=re.MULTILINE)
    run(["bash", "-exc", "\n".join([*app.load("init").examples, before, script])], tmp_path)


def test_each_command_that_cannot_run_here_has_a_test_elsewhere():
    written = [page for page in PAGES if page.name != "commands.md"]
    lines = [line for page in written for block in blocks(page, "text") for line in block.splitlines()]
    commands = [line for line in lines if line.startswith(PROGRAMS)]
    assert [line for line in commands if not line.startswith((*RUN_ELSEWHERE, *MEASUREMENTS))] == []
    for file, runner in map(str.split, RUN_ELSEWHERE.values()):
        assert runner in (ROOT / file).read_text(), file


def test_the_search_result_that_is_shown_is_the_real_one(tmp_path):
    printed = run(["bash", "-ec", example("search.md", "sh", "why did we")], tmp_path)
    day = re.compile(r"\d{4}-\d\d-\d\d")
    assert day.sub("DAY", example("search.md", "text", "database.md:")) in day.sub("DAY", printed)


def test_the_servers_lines_that_are_shown_are_like_the_real_ones(tmp_path):
    printed = run(["bash", "-ec", example("session-protocol.md", "sh")], tmp_path)
    ready, answer = map(json.loads, printed.splitlines())
    shown = json.loads(example("session-protocol.md", "json"))
    assert {key: type(value) for key, value in shown.items()} == {key: type(value) for key, value in ready.items()}
    assert answer == {"id": 1, "result": {}}
