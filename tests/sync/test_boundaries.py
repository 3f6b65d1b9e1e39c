"""What may not leave a machine, and what a remote may not bring in."""

import os
from pathlib import Path

import pytest

from mycelium.journal import external, limits, locate, settings
from mycelium.journal.errors import Refused
from mycelium.sync import repository
from tests.support.cli import Cli
from tests.sync.team import TOKEN, Team, all_objects, converge, files_in, git, inline, served


def test_only_notes_and_the_log_leave(team: Team) -> None:
    one = team.machine("one")
    one.write("a.md", "a\n")
    for name in (".env", "a.md~", "_scratch", "_activity/notes.txt"):
        (one.folder / name).write_text("stays\n")
    (one.folder / "link.md").symlink_to(one.folder / ".env")
    os.mkfifo(one.folder / "pipe")
    (one.folder / os.fsdecode(b"caf\xe9.md")).write_text("stays\n")
    with (one.folder / "huge.md").open("wb") as file:
        file.truncate(limits.NOTE_BYTES + 1)

    said = one.cli("sync", team.remote, "--format", "json").json

    assert [path for path in team.published() if not path.endswith("/one.jsonl")] == ["a.md"]
    assert {one["path"] for one in said["skipped"]} == {"link.md", "pipe", "caf\\xe9.md", "huge.md"}
    assert b"stays" not in all_objects(team.bare)


def test_a_note_that_became_a_symlink_here_is_not_deleted_elsewhere(team: Team, tmp_path: Path) -> None:
    one, other = team.sharing({"d/a.md": "a\n"})
    (one.folder / "d").rename(tmp_path / "outside")
    (one.folder / "d").symlink_to(tmp_path / "outside")
    other.write("d/a.md", "changed\n")
    other.write("d/new.md", "new\n")
    other.sync()

    assert "symlink" in one.sync().skipped["d/new.md"]
    assert not other.sync().received.notes
    assert files_in(tmp_path / "outside") == {"a.md": b"a\n"}


def test_private_notes_stay_home_until_the_setting_says_otherwise(team: Team) -> None:
    one, other = team.sharing({"a.md": "a\n", "b.md": "b\n"})
    for machine in (one, other):
        machine.write("peers/claude/MEMORY.md", f"confidential of {machine.folder.name}\n")
    one.write("sessions/confidential.md", "confidential\n")
    one.mv("b.md", "sessions/b.md")
    for machine in (one, other, one):
        machine.sync()

    assert b"confidential" not in all_objects(team.bare)
    assert other.notes() == {"a.md": b"a\n", "peers/claude/MEMORY.md": b"confidential of other\n"}
    assert external.unlogged(one.store) == external.unlogged(other.store) == []

    settings.put(one.store, "sync-private", "on")
    for machine in (one, other, one):
        machine.sync()

    assert other.read("sessions/confidential.md").content == b"confidential\n"
    assert other.read("peers/claude/MEMORY.md").content == b"confidential of other\n"
    assert b"confidential of other" not in all_objects(team.bare)
    assert external.unlogged(one.store) == external.unlogged(other.store) == []

    settings.put(other.store, "sync-private", "on")
    converge(other, one)
    assert one.siblings() == [b"confidential of other\n"]


def test_a_credential_in_a_hand_edit_stops_the_sync(team: Team) -> None:
    one, _ = team.sharing({"a.md": "a\n"})
    before = team.tip()
    one.write("b.md", "harmless\n")
    (one.folder / "a.md").write_text(f"a\nkey: {TOKEN}\n")

    for arguments in ((), ("--dry-run",)):
        said = one.cli("sync", *arguments, code=65).err
        assert "line 2 of a.md holds a GitHub token" in said
        assert TOKEN not in said

    assert team.tip() == before
    assert TOKEN.encode() not in all_objects(one.folder / repository.FOLDER)
    one.write("a.md", "a\nkey: in the vault\n")
    one.sync()
    assert TOKEN.encode() not in all_objects(team.bare)


def test_a_credential_in_a_log_line_stops_the_sync(team: Team) -> None:
    one = team.machine("one")
    one.log("decision", rationale="PLACE")
    (file,) = one.folder.rglob("*.jsonl")
    file.write_text(file.read_text().replace("PLACE", TOKEN))

    with pytest.raises(Refused, match=r"line 1 of _activity/.*/one.jsonl holds a GitHub token"):
        one.sync()

    assert team.tip() == b""


def test_a_credential_that_was_allowed_is_shared_but_vouches_for_no_other(team: Team) -> None:
    one, other = team.sharing({"b.md": "b\n"})
    one.write("a.md", f"{TOKEN}\nx\n", allow_secret=True, rationale=TOKEN)
    one.append("a.md", "later")
    one.mv("a.md", "c.md")
    converge(one, other)
    one.edit("c.md", "x", "mine")
    other.edit("c.md", "x", "yours")
    assert all(TOKEN.encode() in content for path, content in converge(one, other).items() if path != "b.md")

    (other.folder / "c.md").write_text(f"{TOKEN}\n{TOKEN.replace('A', 'Z')}\n")
    with pytest.raises(Refused, match=r"line 2 of c\.md"):
        other.sync()


def test_a_remote_plants_nothing(team: Team) -> None:
    one, other = team.sharing({"a.md": "a\n"})
    planted = ["_lock", "_local/.sync/state.json", "_tx/arrival/plan.json", "_tx/pending/x.json", ".gitattributes"]
    planted += ["d/.hidden", "_activity/x.jsonl", '"bad\\033name.md"']
    team.plant(
        *(inline(path, "PLANTED") for path in planted),
        inline("link", "..", "120000"),
        inline("a.md", "../remote.git/config", "120000"),
        f"M 160000 {'1' * 40} module",
        inline("script.sh", "fine\n", "100755"),
    )
    for folder, name in ((".git", "config"), ("..", "escaped.md"), (".", "x.md")):
        team.plant_folder(folder, name, b"PLANTED")

    said = other.cli("sync").out

    assert other.notes() == {"a.md": b"a\n", "script.sh": b"fine\n"}
    assert not any(b"PLANTED" in content for path, content in files_in(other.folder).items() if "/git/" not in path)
    assert not any(file.is_symlink() for file in other.folder.rglob("*"))
    assert not (team.folder / "escaped.md").exists()
    assert not os.access(other.folder / "script.sh", os.X_OK)
    assert "not synced: link: on the remote it is a symlink" in said
    assert "\x1b" not in said
    assert one.sync().received.notes == {"script.sh": "added"}


def test_an_oversized_file_on_the_remote_is_passed_over(team: Team) -> None:
    _, other = team.sharing({"a.md": "a\n"})
    team.plant(inline("huge.md", "x" * (limits.NOTE_BYTES + 1)))

    assert other.sync().skipped == {"huge.md": "it is on the remote, but it exceeds 64 MiB"}
    assert list(other.notes()) == ["a.md"]


def test_another_project_is_refused_but_a_fresh_repository_with_a_readme_is_not(team: Team) -> None:
    one = team.machine("one")
    one.write("a.md", "a\n")
    team.plant(inline("README.md", "hello\n"), inline("src/main.c", "int x;\n"))
    before = team.tip()

    assert "other than a journal, such as src/main.c" in one.cli("sync", team.remote, code=65).err
    assert team.tip() == before
    assert "no remote is known" in one.cli("sync", code=2).err

    team.plant("D src")
    one.write("README.md", "mine\n")
    one.sync()
    assert (one.read("README.md").content, one.siblings()) == (b"hello\n", [b"mine\n"])


def test_the_users_git_settings_change_no_byte(team: Team, home: Path) -> None:
    hooks = home / "hooks"
    hooks.mkdir()
    for name in ("pre-commit", "pre-push", "reference-transaction", "pre-receive", "post-update", "pre-auto-gc"):
        (hooks / name).write_text(f"#!/bin/sh\ntouch {home}/hook-ran\nexit 1\n")
        (hooks / name).chmod(0o755)
    (home / "ignore").write_text("*\n")
    (home / "attributes").write_text("* text eol=lf filter=shout ident\n")
    (home / ".gitconfig").write_text(
        f"[core]\nautocrlf=true\nhooksPath={hooks}\nexcludesFile={home}/ignore\nattributesFile={home}/attributes\n"
        '[filter "shout"]\nclean=tr a-z A-Z\nrequired=true\n'
        "[commit]\ngpgSign=true\n[push]\ngpgSign=true\npushOption=x\n"
        "[user]\nuseConfigOnly=true\n[gpg]\nprogram=false\n[safe]\nbareRepository=explicit\n"
    )
    notes = {"crlf.md": b"a\r\nb $Id$\r\n", "lf.md": b"a\nb\n"}

    assert converge(*team.sharing(dict(notes))) == notes
    with served(team):
        joiner = team.machine("third")
        joiner.write("mixed.md", b"a\r\nb\n")
        joiner.sync()
    assert joiner.notes() == notes | {"mixed.md": b"a\r\nb\n"}
    assert git(team.bare, "show", "HEAD:mixed.md") == b"a\r\nb\n"
    assert not (home / "hook-ran").exists()


@pytest.mark.parametrize("is_own_repository", [False, True])
def test_no_other_repository_is_touched(team: Team, tmp_path: Path, is_own_repository: bool) -> None:
    project = tmp_path / "project"
    git(tmp_path, "init", "--quiet", project)
    git(project, "commit", "--allow-empty", "-m", "first")
    cli = Cli(None, project)
    journal = Path(cli("init").lines[0])
    if is_own_repository:
        git(journal, "init", "--quiet")
        git(journal, "add", "MYCELIUM_MEMORY.md")
        git(journal, "commit", "-m", "mine")
    team.sharing({"a.md": "a\n"})
    before = [files_in(folder / ".git") for folder in (project, journal)]
    as_in_a_hook = {"GIT_DIR": ".git", "GIT_INDEX_FILE": ".git/index", "GIT_OBJECT_DIRECTORY": ".git/objects"}

    cli.with_env(**{name: str(project / path) for name, path in as_in_a_hook.items()})("sync", "../team/remote.git")

    assert (journal / "a.md").exists()
    assert "MYCELIUM_MEMORY.md" in team.published()
    assert "working repository" in cli("sync", ".", code=65).err
    assert [files_in(folder / ".git") for folder in (project, journal)] == before
    assert git(project, "status", "--porcelain") == b""
    assert locate.is_approved(str(journal))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-8-sig", "cp1252"])
def test_a_credential_stops_the_sync_however_the_editor_saved_it(team: Team, encoding: str) -> None:
    one, other = team.sharing({"a.md": "a\n"})
    content = f"caf\u00e9\r\ntoken: {TOKEN}\r\n".encode(encoding)
    (one.folder / "b.md").write_bytes(content)

    assert "line 2 of b.md holds a GitHub token" in one.cli("sync", code=65).err

    one.cli("write", "b.md", "--allow-secret", stdin=content)
    assert converge(one, other)["b.md"] == content


@pytest.mark.parametrize("name", ["git~1/a.md", "d/GIT~1", "gitmod~1/a.md", "\u200c.git/a.md", "a\\.git"])
def test_a_name_that_hosts_refuse_holds_up_no_other_note(team: Team, name: str) -> None:
    git(team.bare, "config", "receive.fsckObjects", "true")
    one = team.machine("one")
    one.write("git~1.md", "a\n")
    (one.folder / name).parent.mkdir(exist_ok=True)
    (one.folder / name).write_text("b\n")

    assert list(one.sync().skipped) == [name]
    assert "git~1.md" in team.published()


def test_a_credential_between_nuls_stops_the_sync(team: Team) -> None:
    one, _ = team.sharing({"a.md": "a\n"})
    (one.folder / "arguments").write_text(f"login\0{TOKEN}\0quiet\0")
    assert "line 1 of arguments holds a GitHub token" in one.cli("sync", code=65).err
