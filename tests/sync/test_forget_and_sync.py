"""What was forgotten stays so, and the user is told what has left."""

import shutil

import pytest

from mycelium.journal import forgetting, forgetting_text
from mycelium.sync import repository
from mycelium.sync.forgetting import after_forget
from tests.sync.team import Machine, Team, all_objects, converge, files_in, git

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
