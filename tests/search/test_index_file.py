"""The index's file among programs that copy, restore and delete files."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.journal import cache
from mycelium.search import database
from tests.support.searching import found, index_of, put


def test_a_copy_that_was_torn_and_kept_its_time_is_not_trusted(journal: Journal, mount: Path, tmp_path: Path) -> None:
    put(mount, {"a.md": "walrus"})
    journal.search("walrus")
    copy = shutil.copytree(mount, tmp_path / "copy")
    index_of(copy).write_bytes(index_of(mount).read_bytes().replace(b"walru", b"xalru"))
    shutil.copystat(index_of(mount), index_of(copy))
    assert found(Journal(copy), "walrus") == ["a.md"]


@pytest.mark.parametrize("flag", ["-a", "-r"])
def test_an_old_index_that_is_restored_in_place_changes_no_answer(
    journal: Journal, mount: Path, tmp_path: Path, flag: str
) -> None:
    put(mount, {"a.md": "walrus"})
    journal.search("walrus")
    subprocess.run(["cp", "-a", index_of(mount), tmp_path / "backup"], check=True)
    put(mount, {"a.md": "beluga"})
    journal.search("beluga")
    subprocess.run(["cp", flag, tmp_path / "backup", index_of(mount)], check=True)
    assert (found(journal, "beluga"), found(journal, "walrus")) == (["a.md"], [])


def test_a_backup_that_compares_size_and_time_sees_a_change(journal: Journal, mount: Path) -> None:
    """Or it would keep the words of a forgotten text."""
    times = set()
    for word in ("walrus", "beluga", "marlin", "turtle"):
        put(mount, {"a.md": word})
        journal.search(word)
        times.add(index_of(mount).stat().st_mtime_ns)
    assert len(times) > 1


def test_a_replaced_index_is_neither_trusted_nor_deleted_by_its_last_user(journal: Journal, mount: Path) -> None:
    put(mount, {"a.md": "walrus"})
    journal.search("walrus")
    file = cache.File(str(index_of(mount)))
    with closing(database.Database(file.path, file)) as old:
        index_of(mount).unlink()
        journal.search("walrus")
        with pytest.raises(sqlite3.DatabaseError, match="changed by something else"):
            old.begin_reading()
        file.discard()
    assert index_of(mount).exists()


def test_making_an_index_keeps_the_lock_of_a_thread_that_was_sooner(
    journal: Journal, mount: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    put(mount, {"a.md": "walrus"})
    journal.search("walrus")
    writing = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"
    with closing(sqlite3.connect(index_of(mount))) as sooner, monkeypatch.context() as patch:
        sooner.execute("BEGIN IMMEDIATE")
        patch.setattr(os.path, "isfile", lambda path: False)
        cache.location(journal.store, database.NAME, create=True)
        other = subprocess.run([sys.executable, "-c", writing, index_of(mount)], capture_output=True)
    assert b"database is locked" in other.stderr
