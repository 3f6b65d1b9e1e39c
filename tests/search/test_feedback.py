"""`log outdated` and `log helpful`."""

import os
import time
from pathlib import Path

import pytest

from mycelium import Journal
from tests.support.searching import found

PLAIN, REVERSED = ["best.md", "next.md"], ["next.md", "best.md"]


@pytest.fixture(autouse=True)
def two_notes(journal: Journal) -> None:
    journal.write("best.md", "walrus walrus")
    journal.write("next.md", "one walrus")
    assert found(journal, "walrus") == PLAIN


@pytest.mark.parametrize(("verdict", "path"), [("outdated", "best.md"), ("helpful", "./next.md")])
def test_a_verdict_stands_until_the_note_changes(journal: Journal, verdict: str, path: str) -> None:
    journal.log(verdict, path=path)
    assert found(journal, "walrus") == REVERSED
    journal.append(path, ".")
    assert found(journal, "walrus") == PLAIN


def test_an_edit_by_hand_ends_a_verdict(journal: Journal, mount: Path) -> None:
    journal.log("outdated", path="best.md")
    time.sleep(0.03)  # file times tick coarsely
    (mount / "best.md").write_text("walrus walrus.")
    assert found(journal, "walrus") == PLAIN


def test_a_touch_or_a_move_does_not(journal: Journal, mount: Path, hints: list[str]) -> None:
    journal.log("outdated", path="best.md")
    os.utime(mount / "best.md", (time.time() + 5,) * 2)
    assert found(journal, "walrus") == REVERSED
    journal.mv("best.md", "moved.md")
    assert found(journal, "walrus") == ["next.md", "moved.md"]
    assert hints[-1] == "logged as outdated: moved.md"


def test_a_verdict_on_a_note_that_was_edited_by_hand_before_stands(journal: Journal, mount: Path) -> None:
    (mount / "best.md").write_text("walrus walrus!")
    journal.log("outdated", path="best.md")
    assert found(journal, "walrus") == REVERSED


def test_the_latest_verdict_counts_and_no_other_entry(journal: Journal) -> None:
    journal.log("outdated", path="best.md")
    journal.log("helpful", path="best.md")
    journal.log("decision", path="best.md", rationale="outdated")
    journal.log("outdated", path="../elsewhere.md")
    assert found(journal, "walrus") == PLAIN
