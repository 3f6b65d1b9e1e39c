"""With a scout, or with one that fails, grep and search answer as they do without."""

import os
import random
import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from mycelium import Journal
from tests.support.cli import BINARY, Cli
from tests.support.make_journal import generate
from tests.support.searching import put

# The CLI, on any number of cores and with any size of index. It says how often it forked, and must leave no child.
PROGRAM = """
import os, signal, sys
from mycelium.cli import app
from mycelium.journal import disk
from mycelium.search import index

fate, real_fork, write_all, forks = sys.argv[1], os.fork, disk.write_all, []

def die_in_a_report(pipe, report, left=[int(fate[-1]) if fate[-1].isdigit() else 0]):
    write_all(pipe, report if left[0] else report[: len(report) // 2])
    left[0] -= 1
    if left[0] < 0:
        os.kill(os.getpid(), signal.SIGKILL)

def fork():
    forks.append(1)
    if fate == "refused":
        raise BlockingIOError
    if not (child := real_fork()) and fate.startswith("dies"):
        disk.write_all = die_in_a_report
    if not child and fate == "stalls":
        disk.write_all = lambda *report: (write_all(*report), signal.pause())
    return child

os.fork, os.cpu_count, index._LARGE_BYTES = fork, lambda: 1 if fate == "none" else 2, 0
if fate == "unwaitable":
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
if fate.startswith("SIG"):
    signal.signal(getattr(signal, fate), signal.default_int_handler)
    os.register_at_fork(after_in_parent=lambda: signal.raise_signal(getattr(signal, fate)))
code = app.run(sys.argv[2:])
try:
    os.waitpid(-1, os.WNOHANG)
except ChildProcessError:
    print(len(forks))
sys.exit(code)
"""
FATES = ["lives", "refused", "unwaitable", "dies 0", "dies 1"]


def answer(cli: Cli, fate: str, *line: str) -> tuple[list[str], str]:
    done = replace(cli, program=Path(sys.executable))("-c", PROGRAM, fate, *line)
    assert done.lines[-1] == ("0" if fate == "none" else "1")
    return done.lines[:-1], done.err


@pytest.mark.parametrize("fate", FATES)
def test_grep(cli: Cli, mount: Path, fate: str) -> None:
    holding = sorted(random.Random(2).sample(range(100, 900), 30))
    put(mount, {f"{n // 100}/{n:03}.md": "a walrus\n" if n in holding else "an orca\n" for n in range(900)})
    for folder in range(2, 8):
        (mount / f"{folder}/latin.md").write_bytes(b"caf\xe9")
    (mount / "8/link.md").symlink_to("800.md")
    lines, hint = answer(cli, fate, "grep", "walrus")
    assert lines == [f"{n // 100}/{n:03}.md:1:a walrus" for n in holding]
    assert (hint.count("not UTF-8"), hint.count("a symlink")) == (6, 1)
    limited = ("grep", "walrus", "--limit", "3")
    assert answer(cli, fate, *limited) == answer(cli, "none", *limited)


@pytest.mark.parametrize("fate", FATES)
def test_search_sees_each_change_at_once(cli: Cli, journal: Journal, mount: Path, tmp_path: Path, fate: str) -> None:
    def found() -> list[str]:
        lines, _ = answer(cli, fate, "search", "walrus", "--limit", "9")
        time.sleep(0.05)  # until the stamps are trusted, so that the index counts as current
        journal.search("walrus")
        assert answer(cli, fate, "search", "walrus", "--limit", "9")[0] == lines
        return sorted(line.partition(":")[0].partition("/")[0] for line in lines if not line.startswith(" "))

    put(mount, dict.fromkeys(["a.md", "b.md", "c.md", "d/e.md"], "a walrus") | {"f.md": "an orca!"})
    journal.search("walrus")
    assert found() == ["a.md", "b.md", "c.md", "d"]
    (mount / "f.md").write_text("a walrus")  # nothing that the early answer reads has changed
    assert found() == ["a.md", "b.md", "c.md", "d", "f.md"]
    (mount / "a.md").unlink()
    os.mkfifo(mount / "a.md")
    assert found() == ["b.md", "c.md", "d", "f.md"]
    shutil.move(mount / "d", tmp_path / "outside")
    (mount / "d").symlink_to(tmp_path / "outside")
    assert found() == ["b.md", "c.md", "f.md"]
    assert "d (a symlink)" in answer(cli, fate, "search", "walrus")[1]
    lesson = journal.evolve("lesson", "Feed the walrus.")
    assert found() == ["_activity", "b.md", "c.md", "f.md"]
    journal.retire(lesson.id, "It left.")
    assert found() == ["b.md", "c.md", "f.md"]


def test_a_grep_that_has_enough_does_not_wait_for_its_scout(cli: Cli, mount: Path) -> None:
    put(mount, {f"{number:03}.md": "walrus" if number in (40, 41) else "orca" for number in range(900)})
    assert answer(cli, "stalls", "grep", "walrus", "--limit", "1")[0][0] == "040.md:1:walrus"


@pytest.mark.parametrize("interrupt", ["SIGINT", "SIGIO"])
def test_an_interrupt_during_the_fork_ends_the_command(cli: Cli, mount: Path, interrupt: str) -> None:
    put(mount, {f"{number}.md": "orca" for number in range(900)})
    done = replace(cli, program=Path(sys.executable))("-c", PROGRAM, interrupt, "grep", "walrus", code=130)
    assert (done.out, done.err) == ("1\n", "")


def test_the_python_api_never_forks_its_host(journal: Journal, mount: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    put(mount, {f"{number}.md": "an orca" for number in range(900)} | {"z.md": "a walrus"})
    monkeypatch.setattr("threading.active_count", lambda: 1)
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("it forked"))
    assert [match.path for match in journal.grep("walrus").matches] == ["z.md"]


@pytest.mark.slow
def test_the_binary_answers_as_the_api_does_on_a_year(cli: Cli, journal: Journal, mount: Path) -> None:
    generate(mount, "year", 3)
    binary, chance = replace(cli, program=BINARY), random.Random(3)
    for path in chance.sample(journal.ls(recursive=True).paths, 10):
        words = chance.sample(journal.read(path).content.decode().split(), 3)
        journal.append(path, f"{words[0]} walrus")
        for _ in range(2):
            shown = binary("search", "--format", "json", "--", " ".join(words)).json
            assert shown == journal.search(" ".join(words)).as_json()
        matches = journal.grep("walrus").matches
        assert binary("grep", "walrus").lines == [f"{each.path}:{each.line}:{each.text}" for each in matches]
