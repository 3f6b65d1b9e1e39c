"""Journals that our own releases wrote. Every later release must open each of them whole."""

import json
import os
import shutil
from pathlib import Path

import pytest

from mycelium import Journal, __version__
from mycelium.journal import doctor, forgotten
from tests.proofs.make_kept_journal import KEPT
from tests.proofs.scenarios import SECRET


def test_this_release_has_one() -> None:
    series = __version__.rpartition(".")[0]
    assert list(KEPT.glob(f"v{series}.*.json")), "run `python -m tests.proofs.make_kept_journal`"


@pytest.mark.parametrize("name", sorted(file.stem for file in KEPT.glob("*.json")))
def test_it_opens_whole(journal: Journal, mount: Path, hints: list[str], name: str) -> None:
    shutil.copytree(KEPT / name, mount)
    expected = json.loads((KEPT / f"{name}.json").read_text())
    forms = {file.partition(".")[2] for file in os.listdir(mount / "_local/.versions")}
    assert forms == {"gz", "delta.gz", "blanked"}

    def history() -> list[list[str]]:
        return [[entry.text("agent_id"), entry.action, entry.path] for entry in journal.history(limit=99).entries]

    assert history() == expected["history"]
    assert [problem.kind for problem in doctor.check(journal.store).problems] == ["pending"]
    journal.log("opened")
    assert history() == [["alice", "opened", ""], expected["pending"], *expected["history"]]
    assert {path: journal.read(path).version for path in journal.ls(recursive=True).paths} == expected["notes"]
    for path, versions in expected["versions"].items():
        assert {version: journal.read(path, version=version).content.decode() for version in versions} == versions
    assert [event.rationale for event in journal.evolution()] == expected["active"]
    assert SECRET.encode() not in forgotten.load(journal.store).blank(f"Say {SECRET} again.".encode())
    assert doctor.check(journal.store).is_healthy
    journal.append("notes/list.md", "- one more")
    journal.restore("notes/list.md")
    assert journal.read("notes/list.md").version == expected["notes"]["notes/list.md"]
    assert hints == []
