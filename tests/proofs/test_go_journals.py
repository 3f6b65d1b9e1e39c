"""Journals that the Go programs wrote, compared with what those programs made of them."""

import json
import os
import shutil
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.journal.errors import NotFound
from tests.proofs import trees
from tests.proofs.scenarios import GO_JOURNALS
from tests.support.cli import Cli, logged

EXPECTED = GO_JOURNALS / "expected"


@pytest.mark.parametrize("name", ["v0.2.1", "v0.5.0"])
def test_queries_see_everything_and_change_nothing(cli: Cli, journal: Journal, mount: Path, name: str) -> None:
    shutil.copytree(GO_JOURNALS / name, mount)
    listed = (EXPECTED / f"{name}.ls-recursive.txt").read_text().splitlines()
    assert cli("ls", "--recursive").lines == [path for path in listed if not path.startswith("_")]
    assert journal.glob("_activity/**").paths == [path for path in listed if path.startswith("_activity")]
    shown = cli("history", "--all", "--limit", "100", "--format", "json").json_lines
    kept = [entry for entry in logged(mount) if entry.get("kind") != "_kind_definition"]
    assert all(entry in shown for entry in kept)
    assert [(entry.op, entry.path) for entry in journal.history("runbooks/deploy.md").entries] == [
        ("mv", "runbooks/deploy.md"),
        ("write", "notes/deploy.md"),  # logged as ./notes/deploy.md
    ]
    assert len(journal.grep("pool <= 20 & café", path="_activity").matches) == 1
    assert trees.capture(mount) == trees.capture(GO_JOURNALS / name)


@pytest.mark.parametrize("mode", ["active", "list"])
def test_evolve_queries_give_the_same_answers(cli: Cli, mount: Path, mode: str) -> None:
    shutil.copytree(GO_JOURNALS / "v0.2.1", mount)
    theirs = (EXPECTED / f"v0.2.1.evolve-{mode}.json").read_text().splitlines()
    ours = cli("evolve", f"--{mode}").json_lines
    assert [list(entry.items()) for entry in ours] == [list(json.loads(line).items()) for line in theirs]
    assert cli("evolve", f"--{mode}", "--format", "text").out == (EXPECTED / f"v0.2.1.evolve-{mode}.text").read_text()


def test_a_chain_of_rules_and_a_custom_kind_go_on(journal: Journal, mount: Path) -> None:
    shutil.copytree(GO_JOURNALS / "v0.2.1", mount)
    assert journal.kinds()[5:] == [("experiment", "A time-boxed trial with a measurable outcome.", "agent", 2)]
    assert journal.evolve("experiment", "Try 8.", target="pool").supersedes == "01MBBN2P18HTXJM4KWVRNY1D91"


@pytest.mark.parametrize("name", ["v0.2.1", "v0.5.0"])
def test_a_first_change_keeps_what_go_wrote_and_blames_no_editor(journal: Journal, mount: Path, name: str) -> None:
    shutil.copytree(GO_JOURNALS / name, mount)
    before = len(logged(mount))
    for path in ("notes/db.md", "runbooks/deploy.md"):
        journal.write(path, "replaced\n")
        journal.restore(path)
        assert (mount / path).read_bytes() == (GO_JOURNALS / name / path).read_bytes()
    assert [entry["op"] for entry in logged(mount)[before:]] == ["write"] * 4
    with pytest.raises(NotFound, match="not stored on this machine"):
        journal.restore("notes/scratch.md")


@pytest.mark.parametrize("name", ["v0.2.1-pending-write", "v0.2.1-pending-mv", "v0.2.1-pending-write-unapplied"])
def test_a_pending_record_is_recovered_as_go_would(cli: Cli, go: Cli, mount: Path, name: str) -> None:
    shutil.copytree(GO_JOURNALS / name, mount)
    log = mount / "_activity/2027/01/02/alice.jsonl"
    before, notes = log.read_bytes(), trees.notes_in(trees.capture(mount))
    go("log", "stopped", code=1)
    assert cli.as_agent("carol")("log", "x").err == ""
    assert log.read_bytes() == before + (EXPECTED / f"{name}.recovered.jsonl").read_bytes()
    assert os.listdir(mount / "_tx/pending") == []
    assert trees.notes_in(trees.capture(mount)) == {path: text for path, text in notes.items() if "/." not in path}
    go("log", "free again")
