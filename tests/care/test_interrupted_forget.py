"""What others do between a crash in `forget` and its recovery is not lost."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.journal import doctor
from mycelium.journal.forgetting import forget
from mycelium.journal.forgetting_text import forget_text
from tests.support.cli import logged
from tests.support.traces import holders, log_file

SECRET = "hunter2-correct-horse"
GO_LINE = b'{"ts":"2027-01-02T00:00:00Z","agent_id":"alice","op":"decision","rationale":"from Go"}\n'


def killed_after_renaming_to(name: str, work: Callable[[], object]) -> None:
    """Do the work in a child process, which dies as soon as it has renamed something to this name."""
    if (child := os.fork()) == 0:
        rename = os.rename

        def rename_and_die(source: str, target: str) -> None:
            rename(source, target)
            if target.endswith(name):
                os._exit(9)

        os.rename = rename_and_die
        with suppress(BaseException):
            work()
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9


@pytest.fixture
def interrupted(journal: Journal) -> Journal:
    for path in ("a.md", "b.md"):
        journal.write(path, f"{path} {SECRET}\n", rationale=SECRET)
    killed_after_renaming_to("rewrite.json", lambda: forget_text(journal.store, SECRET.encode(), yes=True))
    return journal


def test_the_plan_holds_no_secret_and_the_next_change_finishes_it(interrupted: Journal, mount: Path) -> None:
    assert not any(path.startswith("_tx") for path in holders(mount, SECRET))
    assert [problem.detail for problem in doctor.check(interrupted.store).problems] == ["an interrupted forget"]
    interrupted.write("c.md", "next\n")
    assert holders(mount, SECRET) == []
    assert [entry["op"] for entry in logged(mount)].count("forget") == 1
    assert doctor.check(interrupted.store).is_healthy


def test_lines_appended_meanwhile_are_carried_over_once(interrupted: Journal, mount: Path) -> None:
    with log_file(mount).open("ab") as log:
        log.write(GO_LINE)
    killed_after_renaming_to("alice.jsonl", lambda: doctor.repair(interrupted.store))
    with log_file(mount).open("ab") as log:
        log.write(GO_LINE.replace(b"from Go", b"again"))
    doctor.repair(interrupted.store)
    assert [entry["rationale"] for entry in logged(mount) if entry["op"] == "decision"] == ["from Go", "again"]
    assert holders(mount, SECRET) == []


def test_a_note_edited_meanwhile_is_left_and_named(interrupted: Journal, mount: Path, hints: list[str]) -> None:
    (mount / "a.md").write_text("new words by hand\n")
    doctor.repair(interrupted.store)
    assert (mount / "a.md").read_text() == "new words by hand\n"
    assert (mount / "b.md").read_text() == "b.md [erased]\n"
    assert any("a.md changed during `forget`" in hint for hint in hints)
    assert [entry.action for entry in interrupted.history("a.md").entries] == ["external_write", "write"]


def test_a_note_edited_before_its_erasure_is_not_deleted(journal: Journal, mount: Path) -> None:
    journal.write("a.md", "private\n")
    killed_after_renaming_to("rewrite.json", lambda: forget(journal.store, "a.md", yes=True))
    (mount / "a.md").write_text("new words by hand\n")
    doctor.repair(journal.store)
    assert journal.read("a.md").content == b"new words by hand\n"
    assert holders(mount, "private") == []


@pytest.mark.parametrize("plan", [[[["../outside"]], [], []], [[["a.md", "../../a.md"]], [], []], [[1], 2, 3], {}, 7])
def test_an_unusable_plan_is_set_aside(journal: Journal, mount: Path, plan: object) -> None:
    journal.write("a.md", "text\n")
    (mount.parent / "outside").write_text("not the journal's")
    (mount / "_tx/rewrite.json").write_text(json.dumps(plan))
    journal.write("b.md", "next\n")
    assert (mount.parent / "outside").exists()
    assert [entry["op"] for entry in logged(mount)] == ["write", "set_aside", "write"]
