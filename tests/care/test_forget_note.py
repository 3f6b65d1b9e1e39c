"""`forget PATH`: a note goes with all its versions, and no other note loses any."""

import subprocess
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.journal import doctor
from mycelium.journal.errors import NotFound
from mycelium.journal.forgetting import forget
from mycelium.journal.forgetting_text import forget_text
from tests.support.cli import Cli, logged
from tests.support.traces import holders, snapshot


def test_it_erases_the_note_under_every_name(cli: Cli, journal: Journal, mount: Path) -> None:
    first = journal.write("draft.md", "private one\n").version
    journal.mv("draft.md", "notes/a.md")
    journal.write("notes/a.md", "private two\n")
    journal.write("draft.md", "another note, under the old name\n")
    (mount / "notes/a.md").write_text("private three, by hand\n")
    (mount / "notes/.mycelium-write-123").write_text("private four, from a killed Go write\n")
    cli("search", "private", code=None)
    before = snapshot(mount)
    assert cli("forget", "notes/a.md").lines[:2] == [
        "would erase notes/a.md",
        "would erase 2 versions, also as draft.md",
    ]
    assert snapshot(mount) == before

    cli("forget", "./notes/a.md", "--yes", "--rationale", "not ours to keep")

    assert holders(mount, "private") == []
    assert {"op": "forget", "path": "notes/a.md", "rationale": "not ours to keep"}.items() <= logged(mount)[-1].items()
    assert "forgotten" in cli("read", "notes/a.md", "--version", first, code=1).err
    assert "forgotten" in cli("restore", "notes/a.md", code=1).err
    assert len(cli("history", "notes/a.md").lines) == 4
    assert cli("doctor").lines[-1].startswith("healthy")
    assert "already" in cli("forget", "notes/a.md", "--yes").out
    journal.write("notes/a.md", "fresh\n")
    assert not any(entry["op"].startswith("external") for entry in logged(mount))


def test_a_removed_note_and_its_blanked_versions_go_too(journal: Journal, mount: Path) -> None:
    journal.write("a.md", "private, with a-long-secret\n")
    journal.rm("a.md")
    forget_text(journal.store, b"a-long-secret", yes=True)
    forget(journal.store, "a.md", yes=True)
    assert list((mount / "_local/.versions").iterdir()) == []


def test_a_shared_version_stays_until_its_last_note_goes(cli: Cli, journal: Journal, mount: Path) -> None:
    shared = journal.write("a.md", "common\n").version
    journal.write("a.md", "own\n")
    journal.write("b.md", "common\n")
    journal.rm("b.md")
    assert f"kept version {shared[7:19]}, which b.md has or had too" in cli("forget", "a.md", "--yes").out
    assert holders(mount, "own\n") == []
    journal.restore("b.md")
    assert forget(journal.store, "b.md", yes=True).shared == {}
    assert holders(mount, "common") == []


def test_a_note_that_once_had_the_name_keeps_its_versions(journal: Journal) -> None:
    early = journal.write("a.md", "the first note\n").version
    journal.mv("a.md", "b.md")
    journal.write("b.md", "its later text\n")
    journal.write("a.md", "the second note\n")
    forget(journal.store, "a.md", yes=True)
    assert journal.read("b.md", version=early).content == b"the first note\n"


def test_a_shared_version_that_rests_on_an_erased_one_survives(journal: Journal, mount: Path) -> None:
    filler = "".join(f"line {number}\n" for number in range(500))
    journal.write("a.md", filler + "private\n")
    shared = journal.write("a.md", filler + "public\n").version
    journal.write("b.md", filler + "public\n")
    journal.write("b.md", "short\n")
    forget(journal.store, "a.md", yes=True)
    assert journal.read("b.md", version=shared).content.decode() == filler + "public\n"
    assert holders(mount, "private") == []
    assert doctor.check(journal.store).problems == []


def test_an_old_name_is_not_taken_for_the_note(journal: Journal) -> None:
    journal.write("a.md", "text\n")
    journal.mv("a.md", "b.md")
    journal.mv("b.md", "c.md")
    with pytest.raises(NotFound, match=r"moved to c\.md"):
        forget(journal.store, "a.md", yes=True)
    assert journal.read("c.md").content == b"text\n"


def test_a_folder_needs_recursive(cli: Cli, journal: Journal, mount: Path) -> None:
    for path in ("old/a.md", "old/deep/b.md", "old/gone.md"):
        journal.write(path, "private\n")
    journal.write("older.md", "stays\n")
    journal.rm("old/gone.md")
    assert "--recursive" in cli("forget", "old", "--yes", code=1).err
    cli("forget", "old", "--recursive", "--yes")
    assert holders(mount, "private") == []
    assert journal.ls().paths == ["older.md"]
    cli("doctor")


@pytest.mark.parametrize(("path", "code"), [("typo.md", 1), ("_activity", 65), ("../outside", 2), ("link.md", 1)])
def test_a_wrong_path_changes_nothing(cli: Cli, journal: Journal, mount: Path, path: str, code: int) -> None:
    journal.write("a.md", "text\n")
    (mount / "link.md").symlink_to("a.md")
    before = snapshot(mount)
    assert cli("forget", path, "--yes", code=code).err.count("\n") == 1
    assert snapshot(mount) == before


@pytest.mark.parametrize("form", ["a.md", "--text"])
def test_the_report_and_the_git_data_go_too(cli: Cli, journal: Journal, home: Path, tmp_path: Path, form: str) -> None:
    subprocess.run(["git", "init", "--quiet", "--bare", tmp_path / "remote"], check=True)
    journal.write("draft.md", "private words\n")
    cli("sync", tmp_path / "remote")
    journal.mv("draft.md", "a.md")
    cli("report")
    assert holders(home, "private words")
    assert "has already left" in cli("forget", form, "--yes", stdin="private words").out
    assert holders(home, "private words") == []
    assert "already" in cli("forget", form, "--yes", stdin="private words").out
    assert "never sent" not in cli("forget", form, "--yes", stdin="private words").out


def test_the_copies_that_editors_left_go_too(cli: Cli, journal: Journal, mount: Path) -> None:
    journal.write("d/old.md", "my diary")
    journal.mv("d/old.md", "d/a.md")
    for copy in ("a.md~", ".a.md.swp", "#a.md#", "old.md~"):
        (mount / "d" / copy).write_text("my diary, as it was")
    (mount / "d/b.md~").write_text("another's")
    assert "would erase d/a.md~" in cli("forget", "d/a.md").lines
    cli("forget", "d/a.md", "--yes")
    assert holders(mount, "my diary") == []
    assert (mount / "d/b.md~").exists()


def test_a_git_history_that_keeps_it_is_named(cli: Cli, journal: Journal, mount: Path) -> None:
    journal.write("d/a.md", "my diary, page 1")
    subprocess.run(["git", "init", "-q", mount], check=True)
    assert ".git" not in cli("forget", "d/a.md").err
    subprocess.run(["git", "-C", mount, "add", "d"], check=True)
    assert ".git is left as it is" in cli("forget", "--text", "--yes", stdin="my diary").err
    assert ".git is left as it is" in cli("forget", "d/a.md", "--yes").err
