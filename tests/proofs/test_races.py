"""Real processes against each other and against the lock."""

import fcntl
import json
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count, pairwise
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.journal import disk
from mycelium.journal.errors import MyceliumError
from tests.proofs.racer import ROUNDS
from tests.support.cli import BINARY, ROOT, Cli, logged

RACERS = 16


def race(cli: Cli, job: str, programs: tuple[str | Path, ...] = ("",), agents: int = 4) -> None:
    python = replace(cli, program=Path(sys.executable), cwd=ROOT)
    racers = [
        python.with_env(MYCELIUM_AGENT_ID=f"agent-{number // 2 % agents}", MYCELIUM_SESSION_ID=f"racer-{number}").start(
            "-m", "tests.proofs.racer", job, programs[number % len(programs)]
        )
        for number in range(RACERS)
    ]
    for racer in racers:
        assert racer.stdout.readline() == b"ready\n", racer.stderr.read().decode()
    for racer in racers:
        racer.stdin.close()
    for racer in racers:
        with racer:
            assert (racer.stderr.read().decode(), racer.wait()) == ("", 0)


def count_to_64(cli: Cli, journal: Journal, *programs: str | Path) -> None:
    journal.write("count.md", "0")
    race(cli, "count", programs)
    assert journal.read("count.md").content == b"64"
    # Go's times have no fixed width, so only the parsed ones give the order.
    writes = [entry.fields for entry in reversed(journal.history(limit=1000).entries)]
    assert len(writes) == len(logged(cli.mount)) == 65
    assert all(later["prior_version"] == earlier["version"] for earlier, later in pairwise(writes))


def test_16_versioned_writers_lose_no_update(cli: Cli, journal: Journal) -> None:
    count_to_64(cli, journal, "")


def test_nor_do_they_when_half_are_the_go_tool(cli: Cli, journal: Journal, go: Cli) -> None:
    count_to_64(cli, journal, "", go.program)


@pytest.mark.slow
def test_nor_do_they_through_the_built_binary(cli: Cli, journal: Journal) -> None:
    count_to_64(cli, journal, BINARY)


def test_parallel_appends_to_a_new_journal_all_land(cli: Cli, mount: Path) -> None:
    race(cli, "append")
    expected = [f"racer-{number} {turn}" for number in range(RACERS) for turn in range(ROUNDS)]
    assert sorted((mount / "list.md").read_text().splitlines()) == sorted(expected)
    assert [entry["via"] for entry in logged(mount)] == ["append"] * len(expected)


def test_held_concurrent_evolves_make_one_chain(cli: Cli, journal: Journal) -> None:
    race(cli, "evolve")
    chain = journal.evolution(active=False)
    assert len(chain) == RACERS * ROUNDS
    assert [event.supersedes for event in chain] == ["", *(event.id for event in chain[:-1])]
    assert journal.evolution() == chain[-1:]


def test_32_the_log_is_in_time_order(cli: Cli, mount: Path) -> None:
    race(cli, "log", agents=1)
    files = sorted(mount.glob("_activity/*/*/*/*"))
    times = [json.loads(line)["ts"] for file in files for line in file.read_bytes().splitlines()]
    assert len(set(times)) == RACERS * ROUNDS
    assert times == sorted(times)


@contextmanager
def holding(mount: Path) -> Iterator[None]:
    with open(mount / "_lock") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def test_30_a_long_wait_is_announced_and_readers_do_not_wait(cli: Cli, journal: Journal, mount: Path) -> None:
    journal.write("a.md", "old\n")
    with holding(mount):
        writer = cli.start("edit", "a.md", "--old", "old", "--new", "new")
        assert cli("read", "a.md").out == "old\n"
        assert cli("history").lines
        assert b"waiting for another process" in writer.stderr.readline()
        assert writer.poll() is None
    writer.communicate()
    assert (writer.returncode, journal.read("a.md").content) == (0, b"new\n")


def test_30_the_wait_ends_and_leaves_the_lock_free(journal: Journal, mount: Path, hints: list[str]) -> None:
    journal.write("a.md", "old\n")
    impatient = Journal(mount, notify=hints.append, lock_timeout=0.1)
    with holding(mount), pytest.raises(MyceliumError, match=r"gave up waiting .* changed nothing"):
        impatient.write("a.md", "new\n")
    assert len(hints) == 1
    assert journal.read("a.md").content == b"old\n"
    journal.write("a.md", "later\n")  # the thread that was left waiting must not keep the lock that it wins
    assert len(logged(mount)) == 2


def test_a_waiter_can_be_interrupted(cli: Cli, journal: Journal, mount: Path) -> None:
    journal.write("a.md", "old\n")
    with holding(mount):
        waiter = cli.start("rm", "a.md")
        waiter.stderr.readline()
        waiter.send_signal(signal.SIGINT)
        assert waiter.communicate() == (b"", b"")
    assert waiter.returncode == 130
    assert (mount / "a.md").exists()


def test_a_writer_killed_with_the_lock_frees_it_and_is_recovered(cli: Cli, journal: Journal, mount: Path) -> None:
    journal.write("a.md", "old\n")
    stalls = (
        "import os, sys, mycelium\n"
        "os.pread = lambda *_: (print('stalled', flush=True), sys.stdin.read())\n"  # as it is about to log
        "mycelium.Journal().write('a.md', 'new')"
    )
    with replace(cli, program=Path(sys.executable)).start("-c", stalls) as holder:
        assert holder.stdout.readline() == b"stalled\n"
        waiter = cli.as_agent("bob").start("mv", "a.md", "b.md")
        assert b"waiting" in waiter.stderr.readline()
        holder.kill()
    waiter.communicate()
    assert (waiter.returncode, journal.read("b.md").content) == (0, b"new")
    assert [(entry["op"], "recovered" in entry) for entry in logged(mount)[1:]] == [("write", True), ("mv", False)]


def test_a_lock_file_that_was_replaced_is_locked_anew(journal: Journal, mount: Path) -> None:
    journal.write("a.md", "old\n")
    notices = threading.Semaphore(0)
    waiting = Journal(mount, notify=lambda _: notices.release())
    writer = threading.Thread(target=waiting.write, args=("a.md", "new\n"))
    with open(mount / "_lock") as first:
        fcntl.flock(first, fcntl.LOCK_EX)
        writer.start()
        notices.acquire()
        (mount / "_lock").unlink()
        (mount / "_lock").touch()
        with holding(mount):
            first.close()
            assert notices.acquire(timeout=60)
            assert journal.read("a.md").content == b"old\n"
    writer.join()
    assert journal.read("a.md").content == b"new\n"


@pytest.fixture
def save_during_the_next_change(mount: Path, monkeypatch: pytest.MonkeyPatch):
    """Has an editor save a file after a command has read the notes, and before it changes them."""

    def arrange(path: str, content: str) -> None:
        rename = disk.rename

        def overtaken(source: str, target: str) -> None:
            if "/_tx/pending/" in target:
                monkeypatch.setattr(disk, "rename", rename)
                (mount / path).write_text(content)
            rename(source, target)

        monkeypatch.setattr(disk, "rename", overtaken)

    return arrange


def test_an_editor_that_saves_during_an_append_loses_nothing(
    journal: Journal, mount: Path, save_during_the_next_change
) -> None:
    journal.write("a.md", "one\n")
    save_during_the_next_change("a.md", "one\nby hand\n")
    journal.append("a.md", "two")
    assert journal.read("a.md").content == b"one\nby hand\ntwo\n"
    assert [entry["op"] for entry in logged(mount)] == ["write", "external_write", "write"]
    assert os.listdir(mount / "_tx/pending") == os.listdir(mount / "_tx/staging") == []


def test_a_note_saved_into_a_folder_as_it_is_removed_can_be_restored(
    journal: Journal, save_during_the_next_change
) -> None:
    journal.write("d/a.md", "one\n")
    save_during_the_next_change("d/new.md", "by hand\n")
    journal.rm("d", recursive=True)
    journal.restore("d/new.md")
    assert journal.read("d/new.md").content == b"by hand\n"


@pytest.mark.parametrize("looks_first", range(4))
def test_a_journal_may_appear_between_any_two_looks_at_it(
    journal: Journal, mount: Path, monkeypatch: pytest.MonkeyPatch, looks_first: int
) -> None:
    looks = count()

    def overtaken(look):
        def looking(path, *arguments, **options):
            if path == str(mount) and next(looks) == looks_first:
                with suppress(FileExistsError):
                    os.mkdir(mount)
            return look(path, *arguments, **options)

        return looking

    for name in ("stat", "lstat"):
        monkeypatch.setattr(os, name, overtaken(getattr(os, name)))
    journal.append("a.md", "one")
    assert journal.read("a.md").content == b"one\n"
