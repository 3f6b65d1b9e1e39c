"""The ways in which the Go tool lost data or history, or got stuck. The numbers are those in docs/from-go.md."""

import os
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.journal.errors import MyceliumError, Refused
from tests.proofs import trees
from tests.proofs.judging import entries_in
from tests.proofs.tracing import under_strace
from tests.support.cli import Cli, logged


@pytest.fixture
def log_file(journal: Journal, mount: Path) -> Path:
    """Today's log of a journal that holds a.md."""
    journal.write("a.md", "old\n")
    (file,) = mount.glob("_activity/*/*/*/alice.jsonl")
    return file


def kill_before_logging(cli: Cli, log_file: Path, *arguments: str, stdin: str = "") -> None:
    killed = under_strace(cli, ["-P", str(log_file), "-e", "inject=write:signal=KILL"], arguments, stdin)
    assert killed.returncode == -signal.SIGKILL


def ops(mount: Path) -> list[str]:
    return [entry["op"] for entry in logged(mount)]


def test_1_a_change_is_logged_after_a_crash(cli: Cli, mount: Path, log_file: Path) -> None:
    kill_before_logging(cli, log_file, "write", "a.md", stdin="new\n")
    assert ops(mount) == ["write"]
    cli.as_agent("bob")("log", "x")
    _, recovered, _ = logged(mount)
    assert (recovered["agent_id"], recovered["recovered"]) == ("alice", True)
    assert recovered["version"] == cli("read", "a.md", "--format", "json").json["version"]


def test_2_a_crash_and_a_hand_edit_stop_nobody(cli: Cli, mount: Path, log_file: Path) -> None:
    kill_before_logging(cli, log_file, "write", "a.md", stdin="new\n")
    (mount / "a.md").write_text("new\nby hand\n")
    assert "_tx/set-aside/" in cli("write", "a.md", stdin="later\n").err
    assert ops(mount) == ["write", "set_aside", "external_write", "write"]
    assert cli("log", "x").err == ""
    cli("restore", "a.md")
    assert (mount / "a.md").read_text() == "new\nby hand\n"


@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"\0" * 300),
        lambda path: path.write_text('{"activity": []}'),
        lambda path: path.write_text("[" * 5000),
        lambda path: path.mkdir(),
        lambda path: path.symlink_to("nowhere"),
        os.mkfifo,
    ],
    ids=["empty", "zeros", "other-shape", "deep", "folder", "symlink", "fifo"],
)
def test_3_a_junk_record_is_set_aside(journal: Journal, mount: Path, log_file: Path, make) -> None:
    make(mount / "_tx/pending/x.json")
    journal.write("b.md", "text\n")
    assert ops(mount) == ["write", "set_aside", "write"]
    assert os.listdir(mount / "_tx/pending") == []
    assert os.path.lexists(mount / logged(mount)[1]["payload"]["record"])


@pytest.mark.parametrize("tail", [b'{"ts":"2027', b"\0\0\0\0", b'{"ts":"2027","rationale":"\xc3'])
def test_4_a_torn_line_swallows_no_entry(journal: Journal, mount: Path, log_file: Path, tail: bytes) -> None:
    first = journal.evolve("convention", "old rule", target="t")
    log_file.write_bytes(log_file.read_bytes() + tail)
    assert journal.evolve("convention", "new rule", target="t").supersedes == first.id
    assert [event.rationale for event in journal.evolution()] == ["new rule"]
    assert entries_in(trees.capture(mount.parent))[-1]["rationale"] == "new rule"


def test_4_nor_does_a_line_that_turned_to_zeros(journal: Journal, log_file: Path) -> None:
    size = log_file.stat().st_size
    journal.log("kept")
    log_file.write_bytes(bytes(size) + log_file.read_bytes()[size:])
    assert [entry.op for entry in journal.history().entries] == ["kept"]


def test_6_a_folder_that_fails_to_sync_leaves_no_change_unlogged(cli: Cli, mount: Path) -> None:
    cli("write", "n/a.md", stdin="old\n")
    options = ["-P", str(mount / "n"), "-e", "inject=fsync:error=EIO"]
    failed = under_strace(cli, options, ("write", "n/a.md"), "new\n")
    assert failed.returncode == 1
    assert b"the change was made" in failed.stderr
    cli("log", "x")
    assert ops(mount) == ["write", "write", "x"]
    assert logged(mount)[1]["version"] == cli("read", "n/a.md", "--format", "json").json["version"]


@pytest.mark.parametrize(
    "path",
    ["../journal/_lock", "../journal/_activity/a.jsonl", "d/../../journal/_lock", "./_lock", ".//_lock", "d/../_lock"],
)
def test_7_the_reserved_prefix_has_no_way_round(journal: Journal, mount: Path, log_file: Path, path: str) -> None:
    before = trees.capture(mount)
    for attempt in (
        lambda: journal.write(path, "x"),
        lambda: journal.rm(path),
        lambda: journal.mv(path, "b.md"),
        lambda: journal.mv("a.md", path),
    ):
        with pytest.raises(MyceliumError, match=r"reserved|stay inside"):
            attempt()
    assert trees.capture(mount) == before


@pytest.mark.parametrize("path", ["_Activity/x", "_ACTIVITY/x", "./_activity/x", "d/../_activity/x"])
def test_held_every_spelling_of_the_log_is_refused(cli: Cli, path: str) -> None:
    assert "reserved" in cli("write", path, stdin="x", code=65).err


def test_8_empty_input_erases_no_note(cli: Cli, mount: Path, log_file: Path) -> None:
    assert "--allow-empty" in cli("write", "a.md", code=65).err
    assert (mount / "a.md").read_text() == "old\n"
    cli("write", "a.md", "--allow-empty")
    assert (mount / "a.md").read_text() == ""


@pytest.mark.parametrize("command", ["write a.md", "append a.md", "edit a.md --old o --new n", "rm a.md", "mv a.md b"])
def test_9_an_empty_version_is_an_error(cli: Cli, mount: Path, log_file: Path, command: str) -> None:
    cli(*command.split(), "--expected-version", "", stdin="x", code=2)
    assert (mount / "a.md").read_text() == "old\n"


@pytest.mark.parametrize("agent", ["a b", "../../../../../outside", "team/a", "a" * 300, "..", ".h", "a\nb"])
def test_10_and_11_a_bad_agent_id_changes_nothing(cli: Cli, tmp_path: Path, log_file: Path, agent: str) -> None:
    before = trees.capture(tmp_path)
    assert "MYCELIUM_AGENT_ID" in cli.as_agent(agent)("write", "n.md", stdin="x", code=1).err
    assert trees.capture(tmp_path) == before


@pytest.mark.parametrize("target", ["../out", "_activity"])
def test_12_no_path_leads_through_a_symlink(journal: Journal, mount: Path, log_file: Path, target: str) -> None:
    (mount.parent / "out").mkdir()
    (mount / target / "x.md").write_text("elsewhere\n")
    (mount / "d").symlink_to(target)
    (mount / "link.md").symlink_to(f"{target}/x.md")
    for path in ("d/x.md", "link.md"):
        for attempt in (journal.read, journal.rm, lambda path: journal.write(path, "x")):
            with pytest.raises(MyceliumError, match="symlink"):
                attempt(path)
        for source, destination in ((path, "b.md"), ("a.md", path)):
            with pytest.raises(MyceliumError, match="symlink"):
                journal.mv(source, destination)
    assert journal.grep("elsewhere").matches == []
    assert (mount / target / "x.md").read_text() == "elsewhere\n"


@pytest.mark.parametrize(
    "own", ["_lock", "_activity", "_activity/*", "_activity/*/*/*/*", "_tx", "_tx/pending", "_local"]
)
def test_12_the_journals_own_files_are_not_followed(journal: Journal, mount: Path, log_file: Path, own: str) -> None:
    (linked,) = mount.glob(own)
    out = mount.parent / "out"
    out.mkdir()
    linked.symlink_to(linked.rename(out / "moved"))
    before = trees.capture(out)
    with pytest.raises(MyceliumError, match="symlink"):
        journal.write("a.md", "new\n")
    assert trees.capture(out) == before
    assert (mount / "a.md").read_text() == "old\n"


def test_13_git_is_not_writable(cli: Cli, journal: Journal, mount: Path, log_file: Path) -> None:
    journal.write("sub/a.md", "x")
    for folder in (mount, mount / "sub"):
        subprocess.run(["git", "init", "-q", folder], check=True)
    before = trees.capture(mount)
    cli("write", ".git/HEAD", stdin="x", code=65)
    for path in (".git/config", ".git", "sub/.git/config", ".GIT/config", "sub"):
        with pytest.raises(Refused, match=r"\.git"):
            journal.rm(path, recursive=True)
    with pytest.raises(Refused, match=r"\.git"):
        journal.mv("a.md", ".git/hooks/pre-commit")
    assert trees.capture(mount) == before


def test_held_git_stays_out_of_ls_and_grep(journal: Journal, mount: Path, log_file: Path) -> None:
    subprocess.run(["git", "init", "-q", mount], check=True)
    assert journal.ls(recursive=True).paths == ["a.md"]
    assert journal.grep("refs/heads").matches == []


def test_14_permissions_are_kept(journal: Journal, mount: Path, log_file: Path) -> None:
    (mount / "a.md").chmod(0o775)
    journal.edit("a.md", "old", "new")
    journal.write("a.md", "newer\n")
    journal.append("a.md", "more")
    journal.restore("a.md")
    journal.mv("a.md", "b.md")
    assert stat.S_IMODE((mount / "b.md").stat().st_mode) == 0o775
    (mount / "b.md").chmod(0o444)
    with pytest.raises(Refused, match="read-only"):
        journal.write("b.md", "x")


def test_31_a_kill_before_the_rename_leaves_no_litter(cli: Cli, mount: Path, log_file: Path) -> None:
    for nth in (1, 2):
        options = ["-e", f"inject=?rename,?renameat,?renameat2:signal=KILL:when={nth}"]
        assert under_strace(cli, options, ("write", "a.md"), "new\n").returncode == -signal.SIGKILL
        assert os.listdir(mount / "_tx/staging")
        cli("log", "x")
        assert os.listdir(mount / "_tx/staging") == os.listdir(mount / "_tx/pending") == []
        assert trees.notes_in(trees.capture(mount)) == {"a.md": b"old\n"}
        assert not list(mount.glob(".*"))


def test_34_a_new_kind_is_never_without_its_definition(journal: Journal, log_file: Path) -> None:
    before = log_file.read_bytes()
    journal.evolve("habit", "why", kind_definition="what it means")
    written = log_file.read_bytes()
    outcomes = set()
    for length in range(len(before), len(written) + 1, 7):
        log_file.write_bytes(written[:length])
        outcomes.add((len(journal.evolution()), *(kind.definition for kind in journal.kinds()[5:])))
    assert outcomes == {(0,), (1, "what it means")}


def test_a_clock_that_was_set_back_does_not_reorder_a_note(
    journal: Journal, mount: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    journal.write("a.md", "first\n")
    real = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: real() - 3 * 86400 * 10**9)
    journal.write("a.md", "second\n")
    journal.write("a.md", "third\n")
    assert ops(mount) == ["write"] * 3
    journal.restore("a.md")
    assert (mount / "a.md").read_text() == "second\n"
