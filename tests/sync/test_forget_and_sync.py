"""What was forgotten stays so, and the user is told what has left."""

import shutil

import pytest

from mycelium.journal import forgetting, forgetting_text
from mycelium.sync import repository
from mycelium.sync.forgetting import after_forget
from tests.sync.team import Machine, Team, all_objects, converge, files_in, git, served

SECRET = "hunter2-" + "swordfish"
NOTE = f"# Access\npassword: {SECRET}\nhost: db\n"


def forget_text(machine: Machine) -> str:
    forgetting_text.forget_text(machine.store, SECRET.encode(), yes=True)
    return "\n".join(after_forget(machine.store, text=SECRET, paths=[]))


def forget_note(machine: Machine, path: str) -> str:
    forgetting.forget(machine.store, path, yes=True)
    return "\n".join(after_forget(machine.store, text=None, paths=[path]))


def holds_secret(machine: Machine) -> bool:
    return any(SECRET.encode() in content for content in (*machine.notes().values(), *machine.lines()))


def test_the_command_says_what_has_left_and_how_to_purge_it(team: Team) -> None:
    one, _ = team.sharing({"a.md": NOTE, "b.md": "b\n"})
    one.write("unsent.md", "text\n")

    unsent = one.cli("forget", "unsent.md", "--yes")
    assert f"never sent to {team.remote}" in unsent.out + unsent.err
    one.sync()
    for arguments in (["--text"], ["b.md"]):
        sent = one.cli("forget", *arguments, "--yes", stdin=SECRET)
        assert "has already left this machine" in sent.out + sent.err
        assert "to purge the remote" in sent.out + sent.err
        assert not (one.folder / repository.FOLDER).exists()
        one.sync()


def test_a_journal_that_never_synced_is_told_nothing(team: Team) -> None:
    one = team.machine("one")
    one.write("a.md", NOTE)

    assert forget_text(one) == ""


def test_a_commit_that_was_never_pushed_is_cleared(team: Team) -> None:
    one, other = team.sharing({"b.md": "b\n"})
    one.write("a.md", NOTE)
    git(team.bare, "config", "receive.maxInputSize", "1")
    one.cli("sync", code=1)
    assert SECRET.encode() in all_objects(one.folder / repository.FOLDER)

    assert "may already have left" in forget_text(one)

    git(team.bare, "config", "--unset", "receive.maxInputSize")
    converge(one, other)
    assert SECRET.encode() not in all_objects(one.folder / repository.FOLDER) + all_objects(team.bare)


@pytest.mark.parametrize("forgetter_first", [True, False])
def test_forgotten_text_comes_back_into_no_note_or_log(team: Team, forgetter_first: bool) -> None:
    one, other = team.sharing({"a.md": NOTE})
    one.log("decision", rationale=f"use {SECRET}")
    converge(one, other)
    other.edit("a.md", "host: db", "host: db2", rationale=f"still {SECRET}")
    other.write("copy.md", NOTE)
    forget_text(one)

    for machine in (one, other)[:: 1 if forgetter_first else -1] * 2:
        machine.sync()
        assert not holds_secret(one)

    assert converge(one, other)["a.md"] == b"# Access\npassword: [erased]\nhost: db2\n"
    assert other.ops().count("decision") == 1
    assert not holds_secret(other)


@pytest.mark.parametrize("forgetter_first", [True, False])
@pytest.mark.parametrize("name", ["a.md", "moved.md"])
def test_a_forgotten_note_stays_gone_and_only_lines_added_to_it_are_kept(
    team: Team, forgetter_first: bool, name: str
) -> None:
    one, other = team.sharing({"a.md": NOTE})
    other.edit("a.md", "password:", "the password is")
    other.append("a.md", "port: 5432")
    if name != "a.md":
        other.mv("a.md", name)
    forget_note(one, "a.md")

    notes = converge(*(one, other)[:: 1 if forgetter_first else -1])

    assert list(notes.values()) == one.siblings() == [b"port: 5432\n"]


def test_a_forgotten_note_does_not_come_back_as_the_side_of_a_conflict(team: Team) -> None:
    one, other = team.sharing({"a.md": NOTE})
    one.edit("a.md", "db", "mine")
    one.sync()
    other.edit("a.md", "db", "yours")
    other.sync()
    forget_note(one, "a.md")

    assert converge(one, other) == {}


def test_a_name_can_be_used_again_after_it_was_forgotten(team: Team) -> None:
    one, other = team.sharing({"a.md": NOTE})
    forget_note(one, "a.md")
    converge(one, other)
    other.write("a.md", "new\n")

    assert converge(other, one) == {"a.md": b"new\n"}


def test_forgetting_a_note_that_never_left_spares_anothers_of_the_same_name(team: Team) -> None:
    one, other = team.sharing({"b.md": "b\n"})
    one.write("a.md", NOTE)
    forget_note(one, "a.md")
    other.write("a.md", "first\n")
    other.sync()
    other.write("a.md", "second\n")

    assert converge(one, other) == {"a.md": b"second\n", "b.md": b"b\n"}


def test_the_purge_that_is_advised_works_even_if_a_stale_machine_syncs_later(team: Team) -> None:
    one, other = team.sharing({"a.md": NOTE, "b.md": "b\n"})
    one.log("decision", rationale=f"use {SECRET}")
    converge(one, other)
    other.append("b.md", "more")
    forget_text(one)

    one.sync()
    shutil.rmtree(team.bare)
    team.make_remote()
    one.sync()

    assert converge(other, one) == {"a.md": NOTE.replace(SECRET, "[erased]").encode(), "b.md": b"b\nmore\n"}
    for place in (team.bare, one.folder / repository.FOLDER, other.folder / repository.FOLDER):
        assert SECRET.encode() not in all_objects(place)
    assert not any(SECRET.encode() in content for content in files_in(one.folder).values())


def is_anywhere(machine: Machine) -> bool:
    history = machine.folder / repository.FOLDER
    objects = all_objects(history) if history.exists() else b""
    return any(SECRET.encode() in content for content in (objects, *files_in(machine.folder).values()))


@pytest.mark.parametrize("whole_note", [True, False])
def test_no_later_sync_leaves_it_in_the_git_data_here(team: Team, whole_note: bool) -> None:
    one, other = team.sharing({"a.md": NOTE, "b.md": "top\n\nbottom\n"})
    forget_note(one, "a.md") if whole_note else forget_text(one)

    with served(team):
        for turn in range(3):
            if not whole_note:  # a machine that has not heard of it goes on sending it
                other.write(f"copy-{turn}.md", NOTE, rationale=SECRET)
            other.append("b.md", f"other {turn}")
            other.sync()
            one.edit("b.md", "top", f"top {turn}")
            one.sync()
            assert not is_anywhere(one)
            git(one.folder / repository.FOLDER, "fsck")

        assert converge(one, other)["b.md"] == b"top 2 1 0\n\nbottom\nother 0\nother 1\nother 2\n"
    assert not is_anywhere(one)
    assert not one.siblings()
    assert not any("rewritten" in hint for hint in one.hints)


def test_a_refused_push_leaves_no_old_history_either(team: Team) -> None:
    one, other = team.sharing({"a.md": NOTE})
    one.write("a.md", "clean\n")
    one.sync()
    forget_text(one)
    git(team.bare, "config", "receive.maxInputSize", "1")

    one.cli("sync", code=1)

    assert not is_anywhere(one)
    git(team.bare, "config", "--unset", "receive.maxInputSize")
    assert converge(one, other) == {"a.md": b"clean\n"}


def test_without_the_history_nothing_that_left_is_said_to_have_stayed(team: Team) -> None:
    one, _ = team.sharing({"a.md": "a\n", "old.md": "old\n", "b.md": NOTE})
    one.rm("old.md")
    one.write("b.md", "clean\n")
    forget_note(one, "a.md")
    one.sync()
    assert "has already left" in forget_note(one, "old.md")
    one.sync()
    one.write("new.md", "new\n")
    assert "never sent" in forget_note(one, "new.md")
    one.sync()
    assert "may already have left" in forget_text(one)


def test_a_change_that_waits_is_merged_though_the_history_is_gone(team: Team) -> None:
    one, other = team.sharing({"a.md": NOTE, "b.md": "b\n"})
    forget_text(one)
    (one.folder / "b.md").chmod(0o444)
    other.append("b.md", "more")
    other.sync()
    assert "b.md" in one.sync().skipped
    (one.folder / "b.md").chmod(0o644)

    assert one.sync().received.notes == {"b.md": "changed"}
    assert one.notes()["b.md"] == b"b\nmore\n"
    assert not is_anywhere(one)


def test_a_push_does_not_undo_a_purge_that_came_just_before_it(team: Team) -> None:
    one, other = team.sharing({"a.md": NOTE})
    forget_text(one)
    converge(one, other)
    other.write("b.md", "b\n")
    purged: list[str] = []

    def purge(request: str) -> None:
        if "receive-pack" in request and not purged:
            purged.append(request)
            shutil.rmtree(team.bare)
            team.make_remote()

    with served(team, on_request=purge):
        other.sync()

    assert "b.md" in team.published()
    assert SECRET.encode() not in all_objects(team.bare)


def test_a_dry_run_after_forget_says_that_it_may_count_too_many(team: Team) -> None:
    one, _ = team.sharing({"a.md": NOTE})
    forget_text(one)
    assert "includes entries that were sent before" in one.cli("sync", "--dry-run").err
    repository.Repository(one.store, str(team.remote)).prepare()  # as a sync that is under way has it
    assert "includes entries that were sent before" in one.cli("sync", "--dry-run").err
    one.sync()
    one.write("b.md", "text\n")
    rehearsed = one.cli("sync", "--dry-run")
    assert ("1 note and 1 log entry" in rehearsed.out, rehearsed.err) == (True, "")
