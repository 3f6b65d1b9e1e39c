"""Warm calls when things go wrong. tests/commands shows that they behave as cold ones otherwise."""

import os
import signal
import socket
import stat
import subprocess
from dataclasses import replace
from pathlib import Path

import psutil

from tests.support.cli import BINARY, Cli, logged
from tests.support.server import eventually, is_gone, serving


def imports(cli: Cli, *arguments: str, stdin: str = "") -> set[str]:
    report = cli.with_env(PYTHONPROFILEIMPORTTIME="1")(*arguments, stdin=stdin).err
    return {line.rpartition("|")[2].strip() for line in report.split("\n") if line.startswith("import time")}


def is_warm(cli: Cli, *arguments: str) -> bool:
    return "click" not in imports(cli, *arguments)


def blocked_write(cli: Cli) -> subprocess.Popen[bytes]:
    """A call that has been handed over, and is reading its input."""
    writer = cli.start("write", "a.md")
    writer.stdin.write(b"x" * (1 << 20))
    writer.stdin.flush()
    return writer


def fork_reading_for(writer: subprocess.Popen[bytes], family: list[psutil.Process]) -> psutil.Process:
    pipe = Path(f"/proc/{writer.pid}/fd/0").readlink()
    return next(
        fork for fork in family[1].children() if not is_gone(fork) and Path(f"/proc/{fork.pid}/fd/0").readlink() == pipe
    )


def test_it_serves_only_its_own_journal_and_the_agents_commands(cli, tmp_path):
    with serving(cli) as server:
        eventually(lambda: is_warm(server.cli, "ls"))
        assert stat.S_IMODE(Path(server.ready["socket"]).parent.stat().st_mode) == 0o700
        assert not is_warm(server.cli, "prompt")
        (tmp_path / "other").mkdir()
        other = replace(server.cli, mount=tmp_path / "other")
        assert not is_warm(other, "ls")
        other("write", "a.md", stdin="x")
        assert (tmp_path / "other/a.md").exists()


def test_another_build_runs_by_itself(cli, mount):
    with serving(cli) as server:
        family = server.family()
        writer = blocked_write(replace(server.cli, program=BINARY))
        assert "mycelium" in psutil.Process(writer.pid).name()
        assert all(
            Path(f"/proc/{fork.pid}/fd/0").readlink() == Path("/dev/null")
            for fork in family[1].children()
            if not is_gone(fork)
        )
        writer.communicate()
        assert (writer.returncode, (mount / "a.md").stat().st_size) == (0, 1 << 20)


def test_the_binary_serves_itself(cli, mount):
    with serving(replace(cli, program=BINARY)) as server:
        family = server.family()
        writer = blocked_write(replace(server.cli, program=Path(server.ready["bin"], "mycelium")))
        assert fork_reading_for(writer, family)
        writer.communicate()
        assert (writer.returncode, (mount / "a.md").stat().st_size) == (0, 1 << 20)


def test_a_dead_stale_or_blocked_server_changes_no_result(cli, mount):
    with serving(cli) as server:
        family = server.family()
        warm_group = family[1].pid
        os.killpg(warm_group, signal.SIGSTOP)
        server.cli("append", "a.md", stdin="blocked")
        os.killpg(warm_group, signal.SIGCONT)
        eventually(lambda: is_warm(server.cli, "ls"))
        os.killpg(warm_group, signal.SIGKILL)
        server.process.kill()
    address = Path(server.ready["socket"])
    assert address.is_socket()
    server.cli("append", "a.md", stdin="stale")
    subprocess.run(["rm", "-r", address.parent], check=True)
    server.cli("append", "a.md", stdin="gone")
    assert (mount / "a.md").read_text() == "blocked\nstale\ngone\n"


def test_a_call_in_progress_outlives_the_server(cli, mount):
    with serving(cli) as server:
        family = server.family()
        writer = blocked_write(server.cli)
        fork_reading_for(writer, family)
        server.process.kill()
        eventually(lambda: is_gone(family[1]))
        writer.communicate()
    assert (writer.returncode, [entry["path"] for entry in logged(mount)].count("a.md")) == (0, 1)


def test_a_call_whose_fork_dies_is_not_run_again(cli, mount):
    with serving(cli) as server:
        family = server.family()
        writer = blocked_write(server.cli)
        fork_reading_for(writer, family).kill()
        assert (writer.wait(), b"ended during the call" in writer.stderr.read()) == (1, True)
        assert not (mount / "a.md").exists()


def test_a_fork_ends_with_its_caller(cli):
    with serving(cli) as server:
        family = server.family()
        writer = blocked_write(server.cli)
        fork = fork_reading_for(writer, family)
        writer.kill()
        eventually(lambda: is_gone(fork))
        assert writer.communicate() == (b"", b"")


def test_nothing_of_one_call_reaches_the_next(cli, mount):
    with serving(cli) as server:
        server.family()
        server.cli.with_env(MYCELIUM_AGENT_ID="", CLAUDECODE="1").start("write", "a.md", umask=0o077).communicate(b"x")
        server.cli("read", "missing.md", code=1)
        server.cli.with_env(MYCELIUM_AGENT_ID="").start("write", "b.md", umask=0o022).communicate(b"x")
    assert [entry["agent_id"] for entry in logged(mount)][1:] == ["claude-code", "agent"]
    assert stat.S_IMODE((mount / "b.md").stat().st_mode) == 0o644


def test_a_call_that_blocks_holds_up_no_other(cli):
    with serving(cli) as server:
        server.family()
        writer = blocked_write(server.cli)
        assert eventually(lambda: is_warm(server.cli, "ls"))
        writer.communicate()


def test_junk_on_the_socket_harms_no_later_call(cli):
    with serving(cli) as server:
        for junk in (b"", b"\0\0\0\3abc", b"\xff" * 9):
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(server.ready["socket"])
                connection.sendall(junk)
        assert eventually(lambda: is_warm(server.cli, "ls"))


def test_a_long_tmpdir(cli, tmp_path):
    (long := tmp_path / ("t" * 150)).mkdir()
    with serving(cli.with_env(TMPDIR=str(long))) as server:
        assert eventually(lambda: is_warm(server.cli, "ls"))


def test_32_calls_at_once_all_land(cli, mount):
    with serving(cli) as server:
        server.family()
        writers = [server.cli.start("append", "a.md") for _ in range(32)]
        for number, writer in enumerate(writers):
            writer.stdin.write(b"%d" % number)
            writer.stdin.close()
        assert [writer.wait() for writer in writers] == [0] * 32
    assert sorted(map(int, (mount / "a.md").read_text().split())) == list(range(32))


def test_hot_paths_import_only_what_they_need(cli, journal):
    journal.write("a.md", "text")
    heavy = {"asyncio", "difflib", "jinja2", "mcp", "numpy", "re2", "subprocess", "watchdog"}
    assert not imports(cli, "read", "a.md") & (heavy | {"orjson", "portalocker", "sqlite3"})
    assert not imports(cli, "grep", "text") & (heavy | {"orjson", "portalocker", "sqlite3"})
    assert not imports(cli, "write", "a.md", stdin="more text") & heavy
    assert not imports(cli, "search", "text") & (heavy | {"portalocker"})
    with serving(cli) as server:
        warm = eventually(lambda: "click" not in (found := imports(server.cli, "read", "a.md")) and found)
    assert {name for name in warm if name.startswith("mycelium")} == {
        "mycelium",
        "mycelium.__main__",
        "mycelium.session",
        "mycelium.session.client",
    }
    assert not warm & {"socket", "signal", "typing", "json"}
