"""write, append, edit, rm, mv and restore."""

import resource
import signal
import stat

import pytest

from tests.support.cli import logged
from tests.support.server import eventually

TOKEN = "ghp_" + "a1B2" * 9


def test_a_conflict_says_who_changed_what(cli, journal):
    first = journal.write("a.md", "one\ntwo\n").version
    cli.as_agent("bob")("edit", "a.md", "--old", "two", "--new", "2", "--rationale", "digits")
    stale = cli("write", "a.md", "--expected-version", first, "--include-current-content", stdin="x", code=64)
    assert (stale.out, stale.err.count("\n")) == ("", 1)
    assert stale.json["current_content"] == "one\n2\n"
    assert stale.json["changed_by"] | {"ts": ""} == {"agent_id": "bob", "ts": "", "rationale": "digits"}
    assert "-two\n+2\n" in stale.json["diff"]
    cli("edit", "a.md", "--old", "gone", "--new", "", "--expected-version", first, code=64)


def test_merge_combines_changes_and_stops_at_an_overlap(cli, journal, mount):
    base = journal.write("a.md", "one\ntwo\n").version
    journal.edit("a.md", "two", "2")
    merged = cli("write", "a.md", "--expected-version", base, "--merge", stdin="1\ntwo\n").json
    assert merged == {"version": journal.read("a.md").version, "merged": True}
    overlap = cli("write", "a.md", "--expected-version", base, "--merge", stdin="one\nII\n", code=64)
    assert overlap.json["not_merged"] == "the same lines changed"
    assert (mount / "a.md").read_text() == "1\n2\n"
    cli("write", "a.md", "--merge", stdin="x", code=2)


def test_empty_input_erases_nothing_unless_allowed(cli, journal):
    journal.write("a.md", "kept")
    assert "--allow-empty" in cli("write", "a.md", code=65).err
    cli("append", "a.md", code=65)
    assert journal.read("a.md").content == b"kept"
    cli("write", "a.md", "--allow-empty")
    assert journal.read("a.md").content == b""


def test_append_adds_whole_lines(cli, journal, mount):
    journal.write("a.md", "one")
    assert cli("append", "a.md", stdin="two").err == ""
    assert "repeated all of a.md" in cli("append", "a.md", stdin="one\ntwo\nthree\n").err
    assert journal.read("a.md").content == b"one\ntwo\none\ntwo\nthree\n"
    assert [(entry["op"], entry.get("via")) for entry in logged(mount)][1] == ("write", "append")


def test_edit_explains_a_miss_and_an_ambiguity(cli, journal):
    journal.write("a.md", "- we use Postgres 16\nsame\nsame\n")
    assert "line 1: - we use Postgres 16" in cli("edit", "a.md", "--old", "use postgres 15", "--new", "", code=1).err
    assert "2 matches in a.md, at lines 2, 3" in cli("edit", "a.md", "--old", "same", "--new", "", code=1).err
    assert "for example: mycelium edit" in cli("edit", "a.md", "--old", "same", code=2).err
    cli("edit", "--old", "- we use ", "--new", "--rationale", "a.md")
    assert journal.read("a.md").content.startswith(b"--rationalePostgres")


def test_names_that_start_with_a_dash(cli):
    cli("write", "--", "-a", "--rationale", "Go resumes flags here", stdin="x")
    cli("mv", "--", "-a", "--", "-b")
    cli("mv", "--", "-b", "-c")
    assert cli("ls").lines == ["-c"]


def test_folders_move_and_go_with_all_their_notes(cli, journal, mount):
    for name in ("d/a.md", "d/e/b.md", "taken/c.md"):
        journal.write(name, name)
    assert cli("mv", "d", "taken", code=64).json["error"] == "destination_exists"
    cli("mv", "d/", "new/")
    cli("mv", "new/a.md", "taken/")
    assert "--recursive" in cli("rm", "new", code=1).err
    cli("rm", "--recursive", "new")
    assert cli("ls", "-r").lines == ["taken/a.md", "taken/c.md"]
    cli("restore", "new/e/b.md")
    assert (mount / "new/e/b.md").read_text() == "d/e/b.md"


def test_restore_undoes_an_overwrite_and_a_raw_removal(cli, journal, mount):
    first = journal.write("a.md", "first").version
    journal.write("a.md", "second")
    assert cli("restore", "a.md").json == {"version": first}
    (mount / "a.md").unlink()
    cli("restore", "a.md")
    assert [entry.get("via", entry["op"]) for entry in logged(mount)][-3:] == ["restore", "external_rm", "restore"]
    second = logged(mount)[1]["version"][7:15]
    assert cli("read", "a.md", "--version", second).out == "second"
    cli("restore", "a.md", "--version", second)
    assert (mount / "a.md").read_text() == "second"
    assert "has no version" in cli("read", "a.md", "--version", "0" * 12, code=1).err


def test_a_hand_edit_is_saved_before_it_is_overwritten(cli, journal, mount):
    journal.write("a.md", "ours")
    (mount / "a.md").write_text("by hand")
    cli("write", "a.md", stdin="ours again")
    assert [(entry["agent_id"], entry["op"]) for entry in logged(mount)][1] == ("external", "external_write")
    cli("restore", "a.md")
    assert (mount / "a.md").read_text() == "by hand"


def test_a_credential_is_refused_wherever_it_is_new(cli, mount):
    refused = cli("write", "a.md", stdin=f"title\ntoken: {TOKEN}\n", code=65).err
    assert ("line 2" in refused, TOKEN in refused) == (True, False)
    cli("write", "a.md", "--rationale", TOKEN, stdin="x", code=65)
    cli("log", "note", "--payload-json", f'{{"t":"\\n{TOKEN}"}}', code=65)
    cli("evolve", "lesson", "--rationale", TOKEN, code=65)
    assert not (mount / "_activity").exists()
    cli("write", "a.md", "--allow-secret", stdin=TOKEN)
    cli("append", "a.md", stdin="this adds none")
    assert [entry.get("allow_secret") for entry in logged(mount)] == [True, None]


def test_the_callers_umask_folder_and_identity_apply(cli, mount, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    caller = cli.as_agent("bob").with_env(MYCELIUM_MOUNT="../journal")
    caller.start("write", "a.md", cwd=tmp_path / "elsewhere", umask=0o027).communicate(b"x")
    assert stat.S_IMODE((mount / "a.md").stat().st_mode) == 0o640
    assert [(entry["agent_id"], entry["session_id"]) for entry in logged(mount)] == [("bob", "session-of-bob")]


def test_the_callers_limit_on_file_size_applies(cli, mount):
    writer = cli.start("write", "a.md", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert b"File too large" in writer.communicate(b"x" * 9000)[1]
    assert not (mount / "a.md").exists()


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_write_that_is_stopped_midway_stores_nothing(cli, mount, sent, code):
    writer = cli.start("write", "a.md")
    writer.stdin.write(b"x" * (1 << 20))  # more than a pipe holds, so the command is reading by now
    writer.stdin.flush()
    writer.send_signal(sent)
    eventually(lambda: writer.poll() is not None)
    assert (writer.returncode, writer.stdout.read(), writer.stderr.read()) == (code, b"", b"")
    assert not (mount / "a.md").exists()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_credential_in_a_utf16_file_is_refused(cli, encoding: str) -> None:
    assert "line 2 " in cli("write", "wide.md", stdin=f"key:\n{TOKEN}\n".encode(encoding), code=65).err


def test_words_between_nuls_are_not_joined_into_a_credential(cli) -> None:
    names = "docs/glpat-notes\0README\0LICENSE\0Makefile\0"
    cli("write", "found", stdin=names)
    assert cli("read", "found").out == names
