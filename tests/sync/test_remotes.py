"""Naming a remote, reaching it, and failing to."""

import shutil
import signal
import socket
import threading
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.journal import disk
from mycelium.sync import address, repository, status
from tests.sync.team import Team, converge, files_in, git, served

PASSWORD = "correct-" + "horse"


def test_the_first_call_says_what_leaves_and_remembers_the_remote(team: Team) -> None:
    one = team.machine("one")
    for name in ("a.md", "b.md", "c.md", "sessions/talk.md"):
        one.write(name, "text\n")
    before = files_in(one.folder)
    listed = ["  added   a.md", "  added   b.md", "  (and 1 more; raise --limit to see them)"]
    kept = "kept here: 1 note under sessions/ and peers/ (`mycelium config sync-private on` shares them)"

    rehearsed = one.cli("sync", "remote.git", "--dry-run", "-n", "2")

    assert rehearsed.lines == [f"would send 3 notes and 3 log entries to {team.remote}", *listed, kept]
    assert (files_in(one.folder), team.tip(), status.remote(one.store)) == (before, b"", None)
    assert one.cli("sync", "remote.git", "-n", "2").lines == [
        rehearsed.lines[0].replace("would send", "sent"),
        *listed,
        kept,
    ]
    assert one.cli("sync").lines == [f"up to date with {team.remote}"]
    one.rm("a.md")
    assert one.cli("sync", "--dry-run", "--format", "json").json["sent"] == {
        "notes": 1,
        "entries": 1,
        "changes": [{"path": "a.md", "change": "removed"}],
    }


def test_a_deleted_journal_comes_back_when_its_remote_is_named(team: Team) -> None:
    one, _ = team.sharing({"a.md": "a\n"})
    shutil.rmtree(one.folder)

    assert "there is no journal" in one.cli("sync", code=1).err
    assert one.cli("sync", team.remote, "--dry-run").lines == [f"nothing to send to {team.remote}"]
    assert converge(one) == {"a.md": b"a\n"}


def test_a_plain_clone_shows_the_notes_and_its_commits_arrive(team: Team) -> None:
    git(team.bare, "symbolic-ref", "HEAD", "refs/heads/trunk")
    one, other = team.sharing({"a.md": "a\n"})
    git(team.folder, "clone", "--quiet", team.bare, "clone")
    clone = team.folder / "clone"
    (clone / "a.md").write_text((clone / "a.md").read_text() + "from a clone\n")
    git(clone, "commit", "-am", "edit")
    git(clone, "push", "--quiet")

    assert converge(one, other) == {"a.md": b"a\nfrom a clone\n"}
    assert [entry.get("via") for entry in other.entries()] == [None, "sync"]


@pytest.mark.parametrize("remote", ["--upload-pack=true", "ssh://-oX/y", "me@-oX:y", "ext::true", "", "a\nb"])
def test_an_address_that_is_none_is_refused(team: Team, remote: str) -> None:
    one = team.machine("one")

    assert len(one.cli("sync", "--", remote, code=2).err.splitlines()) == 1
    assert not one.folder.exists()


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("https://me:p@ss/w0rd@example.com/x.git", "https://example.com/x.git"),
        ("https://token@example.com/x.git?key=value", "https://example.com/x.git"),
        ("ssh://git:password@example.com/x.git", "ssh://git:***@example.com/x.git"),
        ("git@example.com:team/x.git", "git@example.com:team/x.git"),
    ],
)
def test_an_address_is_shown_without_credentials(typed: str, shown: str) -> None:
    assert address.shown(typed) == shown


def test_an_unreachable_remote_leaves_a_working_journal(team: Team) -> None:
    one, other = team.sharing({"a.md": "a\n"})
    one.append("a.md", "offline")
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        said = one.cli("sync", f"http://127.0.0.1:{not_listening.getsockname()[1]}/x.git", code=1).err
    assert said.startswith("mycelium sync: cannot reach http://127.0.0.1:")
    assert said.count("\n") == 1
    team.bare.rename(team.folder / "unmounted")
    assert "there is no git repository at" in one.cli("sync", code=1).err
    assert "there is no git repository at" in status.last_failure(one.store)
    assert "git is not on PATH" in one.cli.with_env(PATH="/nowhere")("sync", "unmounted", code=1).err

    (team.folder / "unmounted").rename(team.bare)
    assert converge(one, other) == {"a.md": b"a\noffline\n"}
    assert status.last_failure(one.store) == ""


def test_a_remote_that_refuses_the_push_is_quoted(team: Team) -> None:
    one, _ = team.sharing({"a.md": "a\n"})
    hook = team.bare / "hooks" / "pre-receive"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\necho over quota >&2\nexit 1\n")
    hook.chmod(0o755)
    one.write("b.md", "b\n")

    assert "over quota" in one.cli("sync", code=1).err
    hook.unlink()
    assert one.sync().sent.notes == {"b.md": "added"}


def test_credentials_come_from_a_helper_or_the_url_and_are_never_shown(team: Team, home: Path) -> None:
    one = team.machine("one")
    one.write("a.md", "a\n")
    with served(team, login=f"me:{PASSWORD}") as url:
        assert "needs credentials" in one.cli("sync", url, code=1).err
        wrong = one.cli("sync", url.replace("//", f"//me:not-{PASSWORD}@"), code=1).err
        assert "needs credentials" in wrong
        right = one.cli("sync", url.replace("//", f"//me:{PASSWORD}@"))
        assert PASSWORD not in wrong + right.out + right.err + one.cli("config").out
        assert not any(PASSWORD.encode() in content for content in files_in(one.folder).values())

        (home / ".git-credentials").write_text(
            url.replace("//", f"//me:{PASSWORD}@").removesuffix("/remote.git") + "\n"
        )
        (home / ".gitconfig").write_text("[credential]\nhelper=store\n")
        assert team.machine("other").sync().received.notes == {"a.md": "added"}


def test_the_users_ssh_command_is_used(team: Team, home: Path) -> None:
    stand_in = home / "ssh"
    stand_in.write_text('#!/bin/sh\nfor last; do :; done\nexec sh -c "$last"\n')
    stand_in.chmod(0o755)
    (home / ".gitconfig").write_text(f"[core]\nsshCommand={stand_in}\n")
    team.remote = f"git@127.0.0.1:{team.bare}"

    assert team.sharing({"a.md": "a\n"})[1].notes() == {"a.md": b"a\n"}


def test_agents_write_during_every_request_and_a_lost_race_is_run_again(team: Team) -> None:
    one, other = team.sharing({"a.md": "start\n"})
    impatient = Journal(one.folder, agent_id="busy", lock_timeout=0.2)
    written: list[bytes] = []

    def meanwhile(request: str) -> None:
        written.append(b"line %d" % len(written))
        impatient.append("a.md", written[-1])
        if request.endswith("/git-receive-pack") and "first.md" not in other.notes():
            other.write("first.md", "won the race\n")
            other.sync(str(team.bare))

    with served(team, on_request=meanwhile):
        one.write("b.md", "b\n")
        result = one.sync()
    team.remote = str(team.bare)

    assert result.received.notes == {"first.md": "added"}
    assert "b.md" in team.published()
    assert converge(one, other)["a.md"].splitlines() == [b"start", *written]


def test_a_remote_that_never_answers_is_given_up_on(team: Team) -> None:
    one, answering = team.machine("one"), threading.Event()
    answering.set()
    with served(team, on_request=lambda request: answering.wait()):
        one.sync()
        answering.clear()
        said = one.cli("sync", "--timeout", "1", code=1).err
        answering.set()

    assert "gave up after 1 s" in said


def test_giving_up_on_a_remote_is_remembered(team: Team) -> None:
    one, asked, answering = team.machine("one"), threading.Event(), threading.Event()
    answering.set()
    with served(team, on_request=lambda request: (asked.set(), answering.wait())):
        one.sync()
        asked.clear()
        answering.clear()
        with one.cli.start("sync", "--timeout", "100") as syncing:
            assert asked.wait(60)
            syncing.send_signal(signal.SIGALRM)  # its time is up, and not before it has begun
            syncing.communicate()
        answering.set()

    assert syncing.returncode == 1
    assert "gave up after 100 s" in status.last_failure(one.store)


@pytest.mark.parametrize("damage", ["objects", "HEAD", "../state.json"])
def test_damaged_sync_data_is_rebuilt(team: Team, damage: str) -> None:
    one, other = team.sharing({"a.md": "one\ntwo\n"})
    one.edit("a.md", "one", "1")
    other.write("b.md", "b\n")
    place = other.folder / repository.FOLDER / damage
    for file in [place] if place.is_file() else filter(Path.is_file, list(place.rglob("*"))):
        file.unlink()
        file.write_bytes(b"junk")

    assert converge(one, other) == {"a.md": b"1\ntwo\n", "b.md": b"b\n"}


def test_a_sync_opens_only_what_changed(team: Team, monkeypatch: pytest.MonkeyPatch) -> None:
    one, _ = team.sharing({f"note-{number}.md": f"{number}\n" for number in range(5)})
    one.sync()
    opened: list[str] = []
    read = disk.read
    monkeypatch.setattr(disk, "read", lambda path, *most: opened.append(Path(path).name) or read(path, *most))

    one.sync()
    assert not [name for name in opened if name.endswith((".md", ".jsonl"))]
    (one.folder / "note-3.md").write_text("x\n")
    one.sync()
    assert {name for name in opened if name.endswith(".md")} == {"note-3.md"}


def test_a_join_writes_its_files_before_it_takes_the_lock(team: Team, monkeypatch: pytest.MonkeyPatch) -> None:
    one, joiner = team.machine("one"), team.machine("joiner")
    for number in range(20):
        one.write(f"{number}.md", f"theirs {number}\n")
    one.sync()
    create = disk.create

    def write_meanwhile(files: list[disk.NewFile]) -> None:
        create(files)
        if len(files) > 20:
            monkeypatch.setattr(disk, "create", create)
            joiner.store.lock_timeout = 0.1
            joiner.write("3.md", "ours\n")

    monkeypatch.setattr(disk, "create", write_meanwhile)

    assert converge(joiner, one)["3.md"] == b"theirs 3\n"
    assert joiner.siblings() == [b"ours\n"]
