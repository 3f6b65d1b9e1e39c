"""`import`: every note comes in byte for byte or is named, and nothing is overwritten."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.journal import doctor
from mycelium.journal.importing import import_folder, import_notes
from tests.support.cli import Cli, logged
from tests.support.traces import holders, without_caches

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def source(tmp_path: Path) -> Path:
    folder = tmp_path / "old notes [1]"
    (folder / "deep/er").mkdir(parents=True)
    (folder / "a.md").write_bytes(b"\xef\xbb\xbfwindows\r\nno final newline")
    (folder / "deep/er/cafe\u0301.md").write_text("two\n")
    (folder / "empty.md").touch()
    return folder


def test_each_note_is_copied_and_logged_once(cli: Cli, source: Path, mount: Path) -> None:
    assert cli("import", source, "--rationale", "moving in").lines == ["imported 3 notes"]
    for path in ("a.md", "deep/er/cafe\u0301.md", "empty.md"):
        assert (mount / path).read_bytes() == (source / path).read_bytes()
    assert [(entry["op"], entry["via"], entry["rationale"]) for entry in logged(mount)] == [
        ("write", "import", "moving in")
    ] * 3
    before = without_caches(mount)
    assert cli("import", source).lines == ["imported 0 notes, 3 unchanged"]
    assert without_caches(mount) == before
    cli("doctor")


def test_a_differing_note_is_reported_and_kept(cli: Cli, journal: Journal, source: Path) -> None:
    journal.write("a.md", "ours\n")
    journal.write("deep", "a note where the folder would go\n")
    result = cli("import", source, "--format", "json", code=1).json
    assert (result["imported"], result["differing"]) == (1, ["a.md"])
    assert "deep is a note" in result["failed"][0]["reason"]
    assert cli("import", source, code=1).lines[0].startswith("differing: a.md")
    assert journal.read("a.md").content == b"ours\n"


def test_a_credential_stops_only_its_note(cli: Cli, source: Path, mount: Path) -> None:
    (source / "keys.md").write_text(f"one\ntwo\n{TOKEN}\n")
    result = cli("import", source, code=65)
    assert result.lines[0].startswith("refused: keys.md: line 3 of the note holds a GitHub token")
    assert result.lines[1] == "imported 3 notes, 1 refused"
    assert holders(mount, TOKEN) == []
    cli("import", source, "--allow-secret")
    assert (logged(mount)[-1]["path"], logged(mount)[-1]["allow_secret"]) == ("keys.md", True)
    cli("import", source)


def test_odd_files_are_named(cli: Cli, source: Path, mount: Path) -> None:
    (source / ".git").mkdir()
    (source / ".git/config").touch()
    (source / "_draft.md").touch()
    (source / "a.md~").touch()
    (source / "loop").symlink_to(".")
    os.mkfifo(source / "pipe")
    (source / "latin.md").write_bytes(b"caf\xe9\n")
    (source / "line\nbreak.md").touch()
    (source / os.fsdecode(b"bad\xff.md")).touch()
    with (source / "huge.md").open("wb") as file:
        file.truncate(65 << 20)
    result = cli("import", source, "--format", "json", code=65).json
    assert [one["path"] for one in result["skipped"]] == [".git/", "_draft.md", "a.md~", "loop", "pipe"]
    assert [one["path"] for one in result["refused"]] == ["bad\\xff.md", "huge.md", "line\nbreak.md"]
    assert (result["imported"], result["not_text"]) == (4, ["latin.md"])
    assert len(cli("import", source, code=65).lines) == 9


def test_the_source_must_be_another_folder(cli: Cli, journal: Journal, source: Path, mount: Path) -> None:
    journal.write("notes/a.md", "text\n")
    assert "not a folder" in cli("import", source / "a.md", code=1).err
    cli("import", mount / "notes", code=2)
    cli("import", code=2)
    assert "skipped: journal/: the journal itself" in cli("import", mount.parent).lines


def test_notes_of_one_batch_cannot_overwrite_one_another(journal: Journal) -> None:
    result = import_notes(journal.store, [("a", b"1"), ("./a", b"2"), ("a/b", b"3"), ("../c", b"4"), ("_d", b"5")])
    assert (result.added, result.differing, list(result.failed)) == (["a"], ["a"], ["a/b"])
    assert list(result.refused) == ["../c", "_d"]
    assert journal.read("a").content == b"1"


def test_many_notes_come_in_batches_with_progress(journal: Journal, tmp_path: Path, mount: Path) -> None:
    (folder := tmp_path / "many").mkdir()
    for number in range(520):
        (folder / f"{number}.md").write_text(f"note {number % 400}\n")
    seen = []
    import_folder(journal.store, str(folder), progress=lambda *call: seen.append((*call, (mount / "0.md").exists())))
    assert (seen[0], seen[-1]) == ((0, 520, False), (519, 520, True))
    assert len({entry["path"] for entry in logged(mount)}) == 520
    assert doctor.check(journal.store).is_healthy


def test_a_terminal_gets_a_progress_bar(cli: Cli, journal: Journal, tmp_path: Path, mount: Path) -> None:
    (folder := tmp_path / "many").mkdir()
    for number in range(501):
        (folder / f"{number}.md").touch()
    journal.log("note")
    ours, theirs = pty.openpty()
    # Holding the lock makes the import long, which is when a bar appears.
    hold = "import fcntl, sys; file = open(sys.argv[1]); fcntl.flock(file, fcntl.LOCK_EX); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", hold, mount / "_lock"], stdin=-1, stdout=-1) as holder:
        holder.stdout.readline()
        importer = cli.start("import", folder, stderr=theirs)
        shown = b""
        while b"waiting" not in shown:  # a slow start draws a bar before it
            shown += os.read(ours, 1000)
        holder.communicate(b"\n")
    assert importer.communicate()[0] == b"imported 501 notes\n"
    assert b"] 500/501" in os.read(ours, 1000)


def test_another_agents_memory_goes_under_peers(cli: Cli, journal: Journal, home: Path) -> None:
    (home / ".claude").mkdir()
    project = "".join(char if char.isalnum() else "-" for char in str(cli.cwd))
    (memory := home / ".claude/projects" / project / "memory").mkdir(parents=True)
    (memory / "MEMORY.md").write_text("Claude's note\n")
    assert cli("import", "--from", "claude").lines == ["imported 1 note"]
    (path,) = journal.ls(recursive=True).paths
    assert path.startswith("peers/claude/")
    assert journal.read(path).content == b"Claude's note\n"
