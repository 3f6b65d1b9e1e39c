"""Hand edits, saved as they happen."""

import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tests.support import patient
from tests.support.cli import INSTALLED, Cli, logged
from tests.support.server import eventually, serving


@contextmanager
def watching(cli: Cli, *arguments: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    watcher = cli.start(*arguments, "watch")
    watcher.said = b""
    try:
        while b"watching" not in watcher.said:
            watcher.said += (line := watcher.stderr.readline())
            assert line, watcher.said
        yield watcher
    finally:
        watcher.send_signal(signal.SIGINT)
        assert b"Traceback" not in watcher.communicate()[1]


def by_hand(journal) -> list[tuple[str, str]]:
    return [(entry.op, entry.path) for entry in reversed(journal.history(agent="external", limit=9999).entries)]


def test_an_editors_save_is_one_change_for_any_number_of_watchers(cli, journal, mount):
    journal.write("a.md", "first")
    with watching(cli) as one, watching(cli) as other:
        (mount / ".a.md.swp").write_text("swap")
        (mount / "4913").touch()
        (mount / "a.md.tmp").write_text("second")
        (mount / "a.md").rename(mount / "a.md~")
        (mount / "a.md.tmp").rename(mount / "a.md")
        assert all(b"external_write a.md" in watcher.stdout.readline() for watcher in (one, other))
        (mount / "a.md").unlink()
        assert b"external_rm a.md" in one.stdout.readline()
    assert by_hand(journal) == [("external_write", "a.md"), ("external_rm", "a.md")]
    journal.restore("a.md")
    assert (mount / "a.md").read_text() == "second"


def test_a_burst_and_folders_that_come_and_go(cli, journal, mount, tmp_path):
    (outside := tmp_path / "outside/deep").mkdir(parents=True)
    for number in range(300):
        (outside / f"{number}.md").write_text(str(number))
    with watching(cli):
        outside.parent.rename(mount / "d")
        eventually(lambda: len(by_hand(journal)) == 300)
        (mount / "d/deep/0.md").write_text("changed in a folder that was moved in")
        eventually(lambda: len(by_hand(journal)) == 301)
        (mount / "d").rename(tmp_path / "away")
        eventually(lambda: len(by_hand(journal)) == 601)
    assert len(logged(mount)) == 601


def test_past_the_watch_limit_it_polls(cli, journal, mount):
    journal.write("a.md", "first")
    limited = Cli(mount, cli.cwd, program=Path("unshare"))
    script = 'echo 1 > /proc/sys/user/max_inotify_watches && exec "$@"'  # in a user namespace of its own
    with watching(limited, "--user", "--map-root-user", "sh", "-c", script, "sh", INSTALLED) as watcher:
        assert b"cannot watch" in watcher.said
        (mount / "a.md").write_text("second")
        assert b"external_write a.md" in watcher.stdout.readline()


def test_the_server_quietly_saves_edits_from_before_and_during_a_session(cli, journal, mount, tmp_path):
    journal.write("a.md", "first")
    (mount / "a.md").write_text("while nobody watched")
    with serving(replace(cli, program=patient.program(tmp_path))) as server:
        eventually(lambda: by_hand(journal))
        server.cli("write", "b.md", stdin="no hand edit")
        (mount / "c.md").write_text("just before the end")
        assert server.process.communicate() == (b"", b"")
    assert by_hand(journal) == [("external_write", "a.md"), ("external_write", "c.md")]


def test_an_edit_whose_event_the_kernel_dropped_is_saved(cli, journal, mount):
    journal.write("a.md", "first")
    with watching(cli) as watcher:
        (mount / "b.md").write_text("once this is saved, the first look over the journal is done")
        assert b"b.md" in watcher.stdout.readline()
        watcher.send_signal(signal.SIGSTOP)
        with open(mount / ".one", "wb", buffering=0) as one, open(mount / ".other", "wb", buffering=0) as other:
            for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())):
                one.write(b"x"), other.write(b"x")
        (mount / "a.md").write_text("second")
        watcher.send_signal(signal.SIGCONT)
        eventually(lambda: ("external_write", "a.md") in by_hand(journal))
