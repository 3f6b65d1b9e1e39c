"""A disk that is really full. The numbers are those of the Go tool's faults in docs/from-go.md."""

import os
import random
from collections.abc import Iterator

import pytest

from tests.support.cli import Cli, logged
from tests.support.small_disk import SmallDisk, small_disk

PAGE = os.sysconf("SC_PAGE_SIZE")


@pytest.fixture(params=[256, 2048])
def disk(cli: Cli, request: pytest.FixtureRequest) -> Iterator[SmallDisk]:
    with small_disk(cli, request.param * PAGE // 4096) as made:
        made.cli("write", "a.md", stdin="old\n")
        yield made


def bring_the_log_near_a_page_end(disk: SmallDisk) -> None:
    (file,) = disk.mount.glob("_activity/*/*/*/*")
    padding = b'{"ts":"2020-01-01T00:00:00Z","op":"padding"}'
    file.write_bytes(file.read_bytes() + padding.ljust(-(file.stat().st_size + 101) % PAGE) + b"\n")


def test_held_a_write_fails_and_the_note_is_intact(disk: SmallDisk) -> None:
    disk.fill()
    said = disk.cli("write", "a.md", stdin="new\n", code=1).err
    assert "No space left" in said
    assert "--prune" in said
    assert disk.cli("read", "a.md").out == "old\n"
    assert os.listdir(disk.mount / "_tx/staging") == os.listdir(disk.mount / "_tx/pending") == []


def test_5_a_line_that_does_not_fit_is_logged_whole_later(disk: SmallDisk) -> None:
    bring_the_log_near_a_page_end(disk)
    disk.fill(leaving=3 * PAGE)  # the note, its version and the record
    assert "the change was made" in disk.cli("write", "b.md", stdin="new\n", code=1).err
    disk.cli("log", "x", code=1)
    disk.free()
    disk.cli("write", "c.md", stdin="newer\n")
    changes = [(entry["path"], "recovered" in entry) for entry in logged(disk.mount) if entry["op"] == "write"]
    assert changes == [("a.md", False), ("b.md", True), ("c.md", False)]


@pytest.mark.parametrize("removal", [["big/0.bin"], ["--recursive", "big"]])
def test_33_rm_makes_room_on_a_full_disk(disk: SmallDisk, removal: list[str]) -> None:
    contents = [random.Random(number).randbytes(6 * PAGE) for number in range(2)]
    for number, content in enumerate(contents):
        disk.cli("write", f"big/{number}.bin", stdin=content)
    bring_the_log_near_a_page_end(disk)
    disk.fill()
    disk.cli.as_agent("bob")("rm", *removal)
    disk.cli("write", "a.md", stdin="new\n")
    assert ("rm", "big/0.bin") in [(entry["op"], entry.get("path")) for entry in logged(disk.mount)]
    disk.free()
    disk.cli("restore", "big/0.bin")
    assert (disk.mount / "big/0.bin").read_bytes() == contents[0]


def test_33_a_folder_with_more_records_than_fit_stays_whole_and_can_go_note_by_note(cli: Cli) -> None:
    with small_disk(cli, 4096) as disk:
        disk.cli("write", "a.md", stdin="old\n")
        (disk.mount / "new").mkdir()
        for number in range(100):
            (disk.mount / f"new/{number}.md").write_text(f"note {number}\n")
        disk.cli("mv", "new", "many")
        disk.fill()
        disk.cli("rm", "--recursive", "many", code=1)
        assert len(os.listdir(disk.mount / "many")) == 100
        for number in range(3):
            disk.cli("rm", f"many/{number}.md")
        assert [entry["op"] for entry in logged(disk.mount)].count("rm") == 3


def test_there_is_still_a_way_out_when_the_disk_fills_again(cli: Cli) -> None:
    with small_disk(cli, 2048) as disk:
        for name in "abc":
            disk.cli("write", f"{name}.md", stdin=name)
        for command in (["rm", "a.md"], ["rm", "b.md"], ["forget", "c.md", "--yes"]):
            disk.fill()
            disk.cli(*command)
        reserve = disk.mount / "_local/.reserve"
        disk.free()
        disk.cli("write", "d.md", stdin="d")
        assert reserve.stat().st_size == 128 << 10
