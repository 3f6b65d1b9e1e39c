"""The index is a cache: whatever happens to it or to the notes, the answer is that of the notes as they are."""

import json
import os
import random
import resource
import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.search.survey import Survey
from tests.support.cli import Cli
from tests.support.make_journal import generate
from tests.support.searching import found, index_of, put, unprivileged

WORDS = ["walrus", "walruses", "narwhal", "orca", "pelican", "deploy", "deployment", "cacheKey", "缓存", "the", "\n"]
SETTLE_SECONDS = 0.05  # until a new note's stamp is trusted


def many_notes(mount: Path, count: int, words: int = 400) -> None:
    chance = random.Random(1)
    vocabulary = [f"word{'abcdefghij'[number % 10]}{number}" for number in range(2000)]
    put(mount, {f"n/{number}.md": " ".join(chance.choices(vocabulary, k=words)) for number in range(count)})
    put(mount, {"z/target.md": "the walrus"})
    time.sleep(SETTLE_SECONDS)


def test_hand_changes_show_in_the_very_next_search(journal: Journal, mount: Path) -> None:
    put(mount, {"a.md": "walrus", "b.md": "walrus", "c/d.md": "walrus"})
    assert len(found(journal, "walrus")) == 3
    (mount / "a.md").unlink()
    (mount / "b.md").write_text("narwhal")
    (mount / "c").rename(mount / "e")
    assert found(journal, "walrus") == ["e/d.md"]
    assert found(journal, "narwhal") == ["b.md"]


@pytest.mark.parametrize("pause", [0, SETTLE_SECONDS])
def test_an_edit_that_keeps_size_and_time_shows(journal: Journal, mount: Path, pause: float) -> None:
    for word in ("walrus", "beluga", "marlin") * 3:
        put(mount, {"a.md": word})
        os.utime(mount / "a.md", (1e9, 1e9))
        time.sleep(pause)
        assert found(journal, word) == ["a.md"]


def test_an_updated_index_answers_as_a_new_one(journal: Journal, mount: Path, hints: list[str]) -> None:
    chance = random.Random(4)

    def answers() -> object:
        hints.clear()
        return [journal.search(query) for query in ("walrus orca", "deploymnet", "cache 缓存")], hints.copy()

    for step in range(60):
        name = f"{chance.choice('abcdefgh')}.md"
        content = " ".join(chance.choices(chance.sample(WORDS, 4), k=chance.choice([1, 30, 5000]))).encode()
        old = (mount / name).read_bytes() if (mount / name).exists() else b""
        put(mount, {name: chance.choice([content, old + content, content + b"\xff", old[:99]])})
        if chance.random() < 0.2:
            (mount / name).unlink()
        updated = answers()
        if step % 10 == 9:
            index_of(mount).unlink()
            assert answers() == updated


def test_only_what_changed_is_read_again(journal: Journal, mount: Path) -> None:
    many_notes(mount, 20)
    totals: set[int] = set()
    journal.search("walrus")
    before = index_of(mount).stat().st_ctime_ns
    journal.search("walrus", progress=lambda done, total: totals.add(total))
    assert (totals, index_of(mount).stat().st_ctime_ns) == (set(), before)
    put(mount, {"n/3.md": "new"})
    journal.search("walrus", progress=lambda done, total: totals.add(total))
    assert totals == {1}


def test_search_covers_what_ls_lists(journal: Journal, mount: Path) -> None:
    put(mount, dict.fromkeys(["a.md", "b/_c.txt", "b/.d.md", ".e/f.md", "_g/h.md", "b/i/j~"], "walrus"))
    assert sorted(Survey(journal.store, None).stamps()) == journal.ls(recursive=True).paths


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"garbage" * 999,
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096] + bytes(len(data) - 4096),
        lambda data: data.replace(b"walru", b"xalru"),
    ],
    ids=["emptied", "garbage", "cut", "zeroed", "sound but wrong"],
)
def test_a_damaged_index_is_rebuilt(journal: Journal, mount: Path, damage: Callable[[bytes], bytes]) -> None:
    many_notes(mount, 20)
    right = journal.search("walrus")
    index_of(mount).write_bytes(damage(index_of(mount).read_bytes()))
    assert journal.search("walrus") == right
    with closing(sqlite3.connect(index_of(mount))) as sql:
        assert sql.execute("SELECT count(*) FROM sections('walrus')").fetchone() == (1,)


def test_damage_that_leaves_the_files_time_is_repaired(journal: Journal, mount: Path) -> None:
    many_notes(mount, 20)
    right, index = journal.search("walrus"), index_of(mount)
    sealed = index.stat().st_mtime_ns
    index.write_bytes(index.read_bytes()[:8192].ljust(index.stat().st_size, b"\xff"))
    os.utime(index, ns=(sealed, sealed))
    assert journal.search("walrus") == right


@pytest.mark.parametrize("obstacle", ["a file for its folder", "a folder", "a symlink"])
def test_search_works_where_no_index_can_be(journal: Journal, mount: Path, tmp_path: Path, obstacle: str) -> None:
    put(mount, {"a.md": "walrus", "_local/.index" if obstacle.startswith("a file") else "_local/.index/x": ""})
    outside = tmp_path / "outside"
    outside.write_text("not ours")
    if obstacle == "a folder":
        index_of(mount).mkdir()
    elif obstacle == "a symlink":
        index_of(mount).symlink_to(outside)
    assert found(journal, "walrus") == ["a.md"]
    assert outside.read_text() == "not ours"


@pytest.mark.parametrize("state", ["absent", "stale", "damaged"])
def test_without_write_access_the_answer_is_current(cli: Cli, mount: Path, state: str) -> None:
    put(mount, {"a.md": "walrus", "b.md": "walrus"})
    if state != "absent":
        cli("search", "walrus")
    if state == "damaged":
        index_of(mount).write_bytes(b"garbage" * 999)
    put(mount, {"a.md": "narwhal", "c.md": "a walrus"})
    everything = [mount, *mount.rglob("*")]
    for path in everything:
        path.chmod(0o500 if path.is_dir() else 0o400)
    done = unprivileged(cli, "search", "walrus", "--format", "json")
    assert ([result["path"] for result in done.json["results"]], done.err) == (["b.md", "c.md"], "")
    assert [mount, *mount.rglob("*")] == everything
    for path in everything:
        path.chmod(0o700)


@pytest.mark.parametrize("room", [0, 1 << 20])
def test_a_full_disk_changes_no_answer(cli: Cli, mount: Path, room: int) -> None:
    many_notes(mount, 300, words=1000)
    search = cli.start("search", "walrus", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    out, err = search.communicate()
    assert (search.returncode, out[:14]) == (0, b"z/target.md:1 "), err


def test_what_cannot_be_read_is_named_every_time(cli: Cli, mount: Path) -> None:
    put(mount, {"ok.md": "walrus", "old.md": b"walrus caf\xe9", "shut.md": "walrus", "dir/a.md": "walrus"})
    put(mount, {"big.md": ""})
    os.truncate(mount / "big.md", (64 << 20) + 1)
    (mount / "link.md").symlink_to("ok.md")
    os.mkfifo(mount / "pipe")
    for name in ("shut.md", "dir"):
        (mount / name).chmod(0)
    for _ in range(2):
        done = unprivileged(cli, "search", "walrus")
        assert done.lines[1:] == ["  walrus"]
        assert done.err == (
            "mycelium: not searched: big.md (larger than a note may be), dir (Permission denied), link.md (a symlink), "
            "old.md (not UTF-8 text), pipe (not a regular file), shut.md (Permission denied)\n"
        )
    assert unprivileged(cli, "search", "walrus", "--path", "ok.md").err == ""
    assert (mount / "old.md").read_bytes() == b"walrus caf\xe9"
    (mount / "dir").chmod(0o700)


def test_parallel_searches_share_one_build(cli: Cli, mount: Path) -> None:
    many_notes(mount, 1200)
    searches = [cli.start("search", "walrus", "--format", "json") for _ in range(6)]
    for search in searches:
        out, err = search.communicate()
        assert search.returncode == 0, err
        assert [result["path"] for result in json.loads(out)["results"]] == ["z/target.md"]
    with closing(sqlite3.connect(index_of(mount))) as sql:
        assert sql.execute("SELECT count(*) FROM sections").fetchone() == (1201,)


def test_an_interrupted_build_is_resumed(journal: Journal, mount: Path) -> None:
    many_notes(mount, 1200)
    totals: set[int] = set()
    child = os.fork()
    if not child:
        try:
            journal.search("walrus", progress=lambda done, total: os.kill(os.getpid(), 9) if done == 1100 else None)
        finally:
            os._exit(0)
    assert os.waitpid(child, 0)[1] == 9
    assert found(journal, "walrus", progress=lambda done, total: totals.add(total)) == ["z/target.md"]
    assert 100 < max(totals) < 1200


def test_a_stuck_search_holds_up_neither_a_write_nor_another_search(journal: Journal, cli: Cli, mount: Path) -> None:
    put(mount, {"a.md": "orca"})

    def meanwhile(done: int, total: int) -> None:
        cli("write", "b.md", stdin="walrus")
        assert cli("search", "walrus").lines[0].startswith("b.md:1 ")

    assert found(journal, "orca", progress=meanwhile) == ["a.md"]
    assert found(journal, "walrus") == ["b.md"]


@pytest.mark.parametrize("at", [0, 2])
def test_a_running_search_cannot_put_forgotten_text_back(journal: Journal, cli: Cli, mount: Path, at: int) -> None:
    for name in "abc":
        journal.write(f"{name}.md", "the walrus says swordfish")
    journal.evolve("lesson", "the walrus says swordfish")
    forgotten = []

    def meanwhile(done: int, total: int) -> None:
        if done == at and not forgotten:
            forgotten.append(cli("forget", "--text", "--yes", stdin="swordfish"))
            cli("search", "walrus")

    journal.search("walrus", progress=meanwhile)
    assert forgotten
    assert [path for path in mount.rglob("*") if path.is_file() and b"swordfish" in path.read_bytes()] == []
    assert found(journal, "swordfish") == []


@pytest.mark.slow
def test_searches_survive_kills_and_edits(cli: Cli, journal: Journal, mount: Path) -> None:
    generate(mount, "small", 1)
    many_notes(mount, 1500)
    chance = random.Random(2)
    for turn in range(40):
        if turn % 4 == 0:
            shutil.rmtree(index_of(mount).parent, ignore_errors=True)
        doomed, spared = (cli.start("search", "walrus") for _ in range(2))
        time.sleep(chance.random())
        doomed.kill()
        put(mount, {"moving.md": f"narwhal {turn}"})
        doomed.communicate()
        assert spared.communicate()[0].startswith(b"z/target.md:1 ")
        assert [result.text for result in journal.search("narwhal").results] == [f"narwhal {turn}"]
