"""The launcher at the head of dist/mycelium, and the cache that it keeps."""

import os
import re
import shutil
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from mycelium import __version__
from tests.support.cli import BINARY, ROOT, Cli, logged, without_delays
from tests.support.server import eventually

VERSION_LINE = f"mycelium {__version__}\n"


@pytest.fixture
def single(cli: Cli, tmp_path: Path) -> Cli:
    (tmp_path / "tmp").mkdir()
    return replace(cli, program=BINARY).with_env(TMPDIR=str(tmp_path / "tmp"))


@pytest.fixture
def cache(home: Path) -> Path:
    return home / ".cache" / "mycelium" / "builds"


@pytest.fixture
def spare(tmp_path: Path) -> Path:
    return tmp_path / "tmp" / f"mycelium-builds-{os.getuid()}"


def age(path: Path) -> None:
    os.utime(path, (time.time() - 7200,) * 2)


def test_it_is_at_most_40_mb() -> None:
    assert BINARY.stat().st_size <= 40_000_000


def test_it_runs_from_awkward_paths_and_through_a_link_with_an_empty_path(single: Cli, tmp_path: Path) -> None:
    folder = tmp_path / "my tools $HOME 'é' *"
    folder.mkdir()
    shutil.copy(BINARY, folder / "mycelium")
    (tmp_path / "link").symlink_to(folder / "mycelium")
    bare = single.with_env(PATH="", XDG_CACHE_HOME=str(folder / "a cache"))

    replace(bare, program="./link")("write", "two  words*.md", stdin="stdin outlasts the unpacking")
    copy = replace(bare, program=folder / "mycelium")
    assert copy("read", "two  words*.md").out == "stdin outlasts the unpacking"
    assert copy("read", "missing.md", code=1).out == ""
    assert (folder / "a cache" / "mycelium").stat().st_mode & 0o777 == 0o700


def test_once_unpacked_it_only_execs_and_reads_nothing_of_an_installed_python(single: Cli, tmp_path: Path) -> None:
    single("--version")
    trace = tmp_path / "trace"
    tracing = replace(single, program="strace")
    tracing("-fzo", trace, "-e", "trace=%process,openat", BINARY, "write", "a.md", stdin="text")

    calls = trace.read_text()
    assert not re.search(r"\b(v?fork|clone3?)\(", calls)
    opened = re.findall(r'openat\(\w+, "([^"]*)"', calls)
    assert any("libpython" in path for path in opened)
    foreign = [path for path in opened if re.search("python|site-packages", path) and "/builds/" not in path]
    assert foreign + [path for path in opened if path.startswith(f"{ROOT}/mycelium")] == []
    assert not [path for path in opened if path.startswith(f"{sys.prefix}/")]


def test_sixteen_first_runs_at_once_all_succeed_and_leave_one_build(single: Cli, cache: Path, mount: Path) -> None:
    runs = [single.start("write", f"{number}.md") for number in range(16)]
    assert [(without_delays(run.communicate()[1]), run.returncode) for run in runs] == [(b"", 0)] * 16
    assert {entry["path"] for entry in logged(mount)} >= {f"{number}.md" for number in range(16)}
    (build,) = cache.iterdir()
    assert sorted(path.name for path in build.iterdir()) == ["_internal", "in-use", "launcher", "mycelium"]


def test_a_kill_in_mid_unpack_harms_no_later_run(single: Cli, cache: Path, tmp_path: Path) -> None:
    # The launcher takes a pipe for its own file, and gets only half of it.
    whole, shell = BINARY.read_bytes(), replace(single, program="/bin/sh")
    launcher = whole[: whole.index(b"\x1f\x8b")].decode()
    os.mkfifo(pipe := tmp_path / "pipe")
    with shell.start("-c", launcher, pipe, "--version", start_new_session=True) as run, open(pipe, "wb") as feed:
        feed.write(whole[: len(whole) // 2])
        feed.flush()
        eventually(lambda: any(cache.glob("scrap.*/build-*/_internal/*")))
        os.killpg(run.pid, signal.SIGKILL)
    (litter,) = cache.iterdir()
    assert litter.name.startswith("scrap.")

    age(litter)
    assert single("--version").out == VERSION_LINE
    assert not litter.exists()


def test_a_build_that_lost_its_program_is_unpacked_again(single: Cli, cache: Path) -> None:
    single("--version")
    (program,) = cache.glob("*/mycelium")
    program.unlink()
    assert single("--version").out == VERSION_LINE
    assert len(list(cache.iterdir())) == 1


def test_a_cut_off_copy_says_so_and_publishes_nothing(single: Cli, cache: Path, spare: Path, tmp_path: Path) -> None:
    cut = tmp_path / "mycelium"
    cut.write_bytes(BINARY.read_bytes()[:200_000])
    cut.chmod(0o755)
    said = replace(single, program=cut)("--version", code=1).err
    assert re.fullmatch(r"mycelium: cannot unpack into .*: \w.*copy this file again.*\n", said)
    assert [*cache.iterdir(), *spare.iterdir()] == []


def test_a_read_only_home_gets_a_private_temporary_folder(single: Cli, home: Path, spare: Path) -> None:
    home.chmod(0o500)
    # Root ignores modes unless it gives that right up.
    words = ["setpriv", "--bounding-set=-dac_override", BINARY] if os.geteuid() == 0 else [BINARY]
    for _ in range(2):
        assert replace(single, program=words[0])(*words[1:], "--version").out == VERSION_LINE
    assert list(home.iterdir()) == []
    assert spare.stat().st_mode & 0o777 == 0o700
    assert len(list(spare.iterdir())) == 1


# Only root can give a folder away.
@pytest.mark.parametrize("flaw", ["open to others", "a link", *["another user's"] * (os.geteuid() == 0)])
def test_a_temporary_folder_that_is_not_private_is_never_run(single: Cli, spare: Path, flaw: str) -> None:
    build = re.search(rb"build-[0-9a-f]{16}", BINARY.read_bytes()[:8192])[0].decode()
    planted = spare / build / "mycelium"
    planted.parent.mkdir(parents=True)
    planted.write_text("#!/bin/sh\necho planted\n")
    planted.chmod(0o755)
    spare.chmod(0o700)
    homeless = single.with_env(HOME="")
    assert homeless("--version").out == "planted\n"

    if flaw == "open to others":
        spare.chmod(0o777)
    elif flaw == "a link":
        spare.symlink_to(spare.rename(spare.with_name("elsewhere")))
    else:
        os.chown(spare, 65534, 65534)
    refused = homeless("--version", code=1)
    assert refused.out == ""
    assert "not a private folder" in refused.err


def test_a_new_build_clears_old_ones_unless_they_are_running_or_recent(single: Cli, cache: Path) -> None:
    single("--version")
    (current,) = cache.iterdir()
    running, recent, idle = (cache / f"build-{name}" for name in ("running", "recent", "idle"))
    current.rename(running)
    for folder in (recent, idle):
        folder.mkdir()
        (folder / "in-use").touch()
    age(running / "in-use")
    age(idle / "in-use")

    with replace(single, program=running / "mycelium").start("write", "a.md") as writer:
        writer.stdin.write(b"more than a pipe holds, so that this returns only once it is being read\n" * 20_000)
        single("--version")
        assert set(cache.iterdir()) == {current, running, recent}
        writer.communicate()
    assert writer.returncode == 0

    shutil.rmtree(current)
    single("--version")
    assert set(cache.iterdir()) == {current, recent}


def test_a_build_that_a_cleaner_has_thinned_is_unpacked_again(single: Cli, cache: Path) -> None:
    single("write", "a.md", stdin="text")
    for module in cache.glob("*/_internal/mycelium/*/forgetting*.pyc"):
        module.unlink()
    assert single("forget", "a.md", code=1).err.endswith("was unpacked again; repeat the command\n")
    assert single("forget", "a.md").lines[0] == "would erase a.md"
