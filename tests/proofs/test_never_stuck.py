"""Odd permissions and odd records must cost one command at most, and never the journal."""

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pytest

from mycelium import Journal
from tests.proofs.scenarios import GO_JOURNALS
from tests.support.cli import Cli, Result, logged


@pytest.fixture
def as_user(cli: Cli) -> Callable[..., Result]:
    """The command under permissions that bind it, even if the tests run as root."""
    unshare = replace(cli, program=Path("unshare"))
    return lambda *words, **settings: unshare("--map-user=1000", "--map-group=1000", cli.program, *words, **settings)


def test_a_removed_folder_with_a_read_only_one_inside(as_user, journal: Journal, mount: Path) -> None:
    journal.write("d/locked/a.md", "x")
    (mount / "d/locked").chmod(0o555)
    as_user("rm", "--recursive", "d")
    as_user("restore", "d/locked/a.md")
    assert os.listdir(mount / "_tx/staging") == []


def test_a_read_only_folder_fails_the_change_and_no_other(as_user, journal: Journal, mount: Path) -> None:
    journal.write("d/a.md", "old")
    (mount / "d").chmod(0o555)
    for words in (["write", "d/a.md"], ["rm", "d/a.md"], ["mv", "d/a.md", "b.md"], ["write", "d/e/b.md"]):
        assert "Permission denied" in as_user(*words, stdin="new", code=1).err
        assert os.listdir(mount / "_tx/pending") == []
    as_user("write", "b.md", stdin="new")
    assert [entry["path"] for entry in logged(mount)] == ["d/a.md", "b.md"]


def test_a_log_file_that_takes_no_line_is_found_before_the_change(as_user, journal: Journal, mount: Path) -> None:
    journal.write("a.md", "old")
    (file,) = mount.glob("_activity/*/*/*/*")
    file.chmod(0o444)
    assert "alice.jsonl: Permission denied" in as_user("write", "a.md", stdin="new", code=1).err
    assert (mount / "a.md").read_text() == "old"
    assert os.listdir(mount / "_tx/pending") == []


def test_a_record_whose_log_is_closed_to_us_waits_and_names_the_file(as_user, mount: Path) -> None:
    """As when the writer that crashed ran under sudo. Setting it aside would lose who made the change."""
    shutil.copytree(GO_JOURNALS / "v0.2.1-pending-write", mount)
    file = mount / "_activity/2027/01/02/alice.jsonl"
    file.chmod(0o444)
    assert f"{file}: Permission denied" in as_user("log", "x", code=1).err
    file.chmod(0o644)
    as_user("log", "x")
    assert [entry["path"] for entry in logged(mount) if entry.get("recovered")] == ["notes/db.md"]


@pytest.mark.parametrize(
    "path", ["x" * 300, "d/" * 3000 + "a.md", "../out.md", "_lock", "notes", "a\0b"], ids=lambda path: ascii(path[:9])
)
def test_a_record_with_an_impossible_path(journal: Journal, mount: Path, path: str) -> None:
    shutil.copytree(GO_JOURNALS / "v0.2.1-pending-write", mount)
    (file,) = mount.glob("_tx/pending/*")
    record = json.loads(file.read_text())
    record["path"] = record["activity"]["path"] = path
    file.write_text(json.dumps(record))
    journal.log("x")
    assert os.listdir(mount / "_tx/pending") == []
    assert not any(entry.get("recovered") for entry in logged(mount))
