"""`doctor --prune`, and the ways out of a disk that is really full."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from unittest import mock

import pytest

from mycelium import Journal
from mycelium.journal import clock, doctor
from mycelium.journal.errors import NotFound
from mycelium.journal.forgetting_text import forget_text
from mycelium.journal.prune import prune
from tests.support.cli import Cli, logged
from tests.support.small_disk import small_disk

FILLER = "".join(f"line {number} of a long note\n" for number in range(200))


@contextmanager
def days_ago(days: int) -> Iterator[None]:
    now = clock.now
    with mock.patch.object(clock, "now", side_effect=lambda: now() - days * 86400 * clock.SECOND):
        yield


def test_it_keeps_what_is_current_or_was_replaced_lately(cli: Cli, journal: Journal, mount: Path) -> None:
    with days_ago(100):
        oldest, replaced_lately = (journal.write("a.md", content).version for content in ("1\n", "2\n"))
        for path in ("untouched.md", "raw-rm.md", "removed-long-ago.md", "removed-lately.md"):
            journal.write(path, path)
        journal.rm("removed-long-ago.md")
    journal.write("a.md", "3\n")
    journal.rm("removed-lately.md")
    (mount / "raw-rm.md").unlink()
    before = logged(mount)

    assert "pruned 2 versions" in cli("doctor", "--prune", "30d", code=1).out

    assert logged(mount)[:-1] == before
    assert logged(mount)[-1]["op"] == "prune"
    assert "pruned" in cli("read", "a.md", "--version", oldest, code=1).err
    assert journal.read("a.md", version=replaced_lately).content == b"2\n"
    (mount / "untouched.md").unlink()
    for path in ("untouched.md", "raw-rm.md", "removed-lately.md"):
        journal.restore(path)
        assert journal.read(path).content == path.encode()
    with pytest.raises(NotFound):
        journal.restore("removed-long-ago.md")
    assert "pruned 0 versions" in cli("doctor", "--prune", "30d").out


def test_deltas_outlive_their_bases(journal: Journal, mount: Path) -> None:
    with days_ago(100):
        for line in (FILLER, "a-long-secret", *map(str, range(20))):
            journal.append("a.md", line)
    with days_ago(90):
        forget_text(journal.store, b"a-long-secret", yes=True)
    recent = {journal.append("a.md", f"new {n}").version: journal.read("a.md").content for n in range(12)}
    prune(journal.store, "30d")
    assert {version: journal.read("a.md", version=version).content for version in recent} == recent
    assert len(list((mount / "_local/.versions").iterdir())) == 13
    assert doctor.check(journal.store).is_healthy
    prune(journal.store, "0s")
    assert len(list((mount / "_local/.versions").iterdir())) == 1
    assert doctor.check(journal.store).is_healthy


@pytest.mark.parametrize("age", ["", "30", "-1d", "soon"])
def test_an_age_needs_a_unit(cli: Cli, journal: Journal, age: str) -> None:
    journal.write("a.md", "text\n")
    assert "as in 90d" in cli("doctor", f"--prune={age}", code=2).err


@pytest.mark.parametrize(
    ("way_out", "op"),
    [
        ("rm big.md", "rm"),
        ("forget big.md --yes", "forget"),
        ("forget --text --yes", "forget"),
        ("doctor --prune 0s", "prune"),
    ],
)
def test_a_full_disk_has_a_way_out(cli: Cli, journal: Journal, mount: Path, way_out: str, op: str) -> None:
    random = Random(1)
    for _ in range(3):
        journal.write("big.md", random.randbytes(100_000).hex())
    journal.append("big.md", "a delta on the last one")
    journal.write("small.md", "a-long-secret\n")
    # So that not one more log line fits into the file's last page.
    log = max((mount / "_activity").rglob("*.jsonl"))
    log.write_bytes(log.read_bytes().ljust(4096, b"\n"))
    with small_disk(cli, 2048) as disk:
        shutil.copytree(mount, disk.mount)
        disk.fill()
        assert "doctor --prune" in disk.cli("write", "new.md", stdin="new", code=1).err
        disk.fill()
        disk.cli(*way_out.split(), stdin="a-long-secret")
        disk.cli("write", "new.md", stdin="new")
        disk.cli("doctor")
        assert [entry["op"] for entry in logged(disk.mount)].count(op) == 1


def test_a_text_that_needs_more_room_than_there_is_loses_nothing(cli: Cli, journal: Journal, mount: Path) -> None:
    content = (FILLER * 100 + "a-long-secret").encode()
    journal.write("a.md", content)
    with small_disk(cli, 2048) as disk:
        shutil.copytree(mount, disk.mount)
        disk.fill()
        assert "nothing was erased" in disk.cli("forget", "--text", "--yes", stdin="a-long-secret", code=1).err
        assert (disk.mount / "a.md").read_bytes() == content
        disk.cli("forget", "a.md", "--yes")
        disk.cli("doctor")
