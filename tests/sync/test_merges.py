"""What two machines' changes add up to."""

import shutil
import time

import pytest

from mycelium.journal import clock, external, paths, seed
from tests.sync.team import Team, converge, git

LINES = "one\ntwo\nthree\n"


def test_a_second_machine_joins_with_notes_of_its_own(team: Team) -> None:
    one, other = team.machine("one"), team.machine("other")
    for machine in (one, other):
        seed.plant(machine.store)
        machine.write("same.md", "agreed\n")
    one.write("a.md", "the kumquat decision\n", rationale="why")
    one.append(paths.CONVENTIONS, "- a.md\n")
    other.write("b.md", "b\n")
    other.edit(paths.CONVENTIONS, "keep it short", "keep it brief")

    notes = converge(one, other)

    assert sorted(notes) == [paths.CONVENTIONS, "a.md", "b.md", "same.md"]
    assert notes[paths.CONVENTIONS] == seed.STARTER.replace(b"it short", b"it brief") + b"- a.md\n"
    assert "a.md" in other.cli("search", "kumquat").out
    (arrived,) = other.cli("history", "a.md", "--format", "json").json_lines
    assert (arrived["agent_id"], arrived["rationale"]) == ("one", "why")


def test_edits_to_different_lines_merge(team: Team) -> None:
    one, other = team.sharing({"a.md": LINES})
    one.edit("a.md", "one", "1")
    one.append("a.md", "from one")
    (other.folder / "a.md").write_text("one\n2\nthree\nby hand\n")

    assert converge(one, other) == {"a.md": b"1\n2\nthree\nfrom one\nby hand\n"}
    assert other.ops().count("external_write") == 1
    other.restore("a.md")
    assert other.read("a.md").content == b"one\n2\nthree\nby hand\n"


def test_an_overlap_keeps_both_sides_and_says_so_on_both_machines(team: Team) -> None:
    one, other = team.sharing({"d/a.md": LINES})
    one.edit("d/a.md", "two", "mine")
    other.edit("d/a.md", "two", "yours")
    one.sync()

    said = [machine.cli("sync").out for machine in (other, one)]

    notes = converge(one, other)
    (sibling,) = notes.keys() - {"d/a.md"}
    assert notes == {"d/a.md": b"one\nmine\nthree\n", sibling: b"one\nyours\nthree\n"}
    assert sibling.startswith("d/a.conflict-")
    assert all(
        f"conflict in d/a.md: both sides changed the same lines; one side is kept as {sibling}" in out for out in said
    )
    assert [entry["payload"] for entry in one.entries() if entry["op"] == "sync_conflict"] == [{"kept_as": sibling}]


@pytest.mark.parametrize("deleter_first", [True, False])
def test_an_edit_against_a_delete_is_kept(team: Team, deleter_first: bool) -> None:
    deleter, editor = team.sharing({"d/a.md": LINES})
    deleter.rm("d", recursive=True)
    editor.append("d/a.md", "four")

    assert "d/a.md" not in converge(*(deleter, editor)[:: 1 if deleter_first else -1])
    assert deleter.siblings() == [b"one\ntwo\nthree\nfour\n"]


@pytest.mark.parametrize("mover_first", [True, False])
def test_an_edit_follows_a_move(team: Team, mover_first: bool) -> None:
    mover, editor = team.sharing({"a.md": LINES})
    mover.mv("a.md", "b.md")
    mover.edit("b.md", "one", "1")
    mover.mv("b.md", "d/c.md")
    editor.append("a.md", "four")

    assert converge(*(mover, editor)[:: 1 if mover_first else -1]) == {"d/c.md": b"1\ntwo\nthree\nfour\n"}


@pytest.mark.parametrize("file_first", [True, False])
def test_a_note_and_a_folder_of_one_name_are_both_kept(team: Team, file_first: bool) -> None:
    filer, nester = team.sharing({"a.md": LINES})
    filer.write("topic", "a note\n")
    nester.write("topic/deep/part.md", "in a folder\n")

    assert converge(*(filer, nester)[:: 1 if file_first else -1])["topic/deep/part.md"] == b"in a folder\n"
    assert filer.siblings() == [b"a note\n"]


def test_a_note_and_a_folder_change_places(team: Team) -> None:
    one, other = team.sharing({"x": "note\n", "y/z/part.md": "part\n"})
    one.rm("x")
    one.rm("y", recursive=True)
    one.write("x/part.md", "part\n")
    one.write("y", "note\n")

    assert converge(one, other) == {"x/part.md": b"part\n", "y": b"note\n"}


@pytest.mark.parametrize(
    ("base", "mine", "yours"),
    [
        (None, b"mine\n", b"yours\n"),
        (b"\xff\0a\nb\n", b"\xff\0A\nb\n", b"\xff\0a\nB\n"),
        (b"text\n", b"---\na: 1\n---\ntext\n", b"---\nb: 2\n---\ntext\n"),
    ],
    ids=["both-new", "binary", "two-front-matters"],
)
def test_what_cannot_merge_is_kept_whole(team: Team, base: bytes | None, mine: bytes, yours: bytes) -> None:
    name = "é" * 126 + ".md"
    one, other = team.sharing({name if base else "b.md": base or b"b"})
    one.write(name, mine)
    other.write(name, yours)

    assert converge(one, other)[name] == mine
    assert one.siblings() == [yours]


def test_every_byte_arrives(team: Team) -> None:
    notes = {
        "front.md": b"---\ntitle: x\n---\n# Body\n",
        "crlf.md": b"\xef\xbb\xbfa\r\nb\r\nno end",
        "latin.md": b"caf\xe9\n",
        "wide.md": "text\n".encode("utf-16"),
        "cafe\u0301/\"q\" \\ $x 'y' *.md": "e\u0301\u2028\n".encode(),
        "-dash.md": b"done\ndata 5\n<<<<<<< not a marker\n",
        "empty.md": b"",
        "named-like-litter.tmp": b"but written on purpose\n",
    }
    one, other = team.sharing(dict(notes))
    other.mv("front.md", "moved.md")
    notes["moved.md"] = notes.pop("front.md")

    assert converge(other, one) == notes


def test_one_agent_on_two_machines_logs_each_entry_once(team: Team) -> None:
    machines = [team.machine(name, "agent") for name in ("one", "other")]
    for turn in range(6):
        machine = machines[turn % 2]
        machine.log("decision", rationale=f"number {turn} a\u2028b\u0085c")
        if turn > 2:
            before = {file: file.read_bytes() for file in machine.folder.rglob("*.jsonl")}
            machine.sync()
            assert all(file.read_bytes().startswith(content) for file, content in before.items())

    converge(*machines)

    assert [entry["rationale"][7] for entry in machines[0].entries()] == list("012345")


def test_a_torn_log_line_stays_home(team: Team) -> None:
    one, other = team.machine("one", "agent"), team.machine("other", "agent")
    one.log("first")
    other.log("second")
    other.sync()
    (file,) = one.folder.rglob("*.jsonl")
    file.write_bytes(file.read_bytes() + b'{"ts":"20')

    one.sync()
    other.sync()

    assert other.ops() == ["first", "second"]
    assert [entry["op"] for entry in one.cli("history", "--format", "json").json_lines] == ["second", "first"]


def test_a_log_that_plain_git_left_conflict_markers_in_keeps_both_histories(team: Team) -> None:
    one, other = team.machine("one"), team.machine("other")
    for op in ("ours", "theirs"):
        one.log(op)
    (file,) = one.folder.rglob("*.jsonl")
    file.write_bytes(b"<<<<<<< HEAD\n%b=======\n%b>>>>>>> origin\n" % tuple(file.read_bytes().splitlines(True)))
    one.log("afterwards")

    assert "holds git's conflict markers" in one.cli("sync", team.remote).err
    other.sync()
    assert other.ops() == ["ours", "theirs", "afterwards"]


def test_two_rules_for_one_target_settle_alike(team: Team) -> None:
    one, other = team.sharing({"a.md": LINES})
    for machine in (other, one):
        machine.cli("evolve", "convention", "--target", "names", "--rationale", f"rule of {machine.folder.name}")

    converge(one, other)

    active = [machine.cli("evolve", "--active", "--format", "json").json_lines for machine in (one, other)]
    assert active[0] == active[1]
    assert [event["rationale"] for event in active[0]] == ["rule of one"]


def test_what_a_sync_replaced_or_removed_can_be_restored(team: Team) -> None:
    one, other = team.sharing({"a.md": "first\n", "d/b.md": "b\n"})
    one.write("a.md", "second\n")
    one.write("a.md", "third\n")
    one.rm("d/b.md")
    converge(one, other)

    other.restore("a.md")
    other.restore("d/b.md")

    assert other.notes() == {"a.md": b"first\n", "d/b.md": b"b\n"}


@pytest.mark.parametrize("days", [-400, 3])
def test_a_wrong_clock_makes_no_hand_edits(team: Team, monkeypatch: pytest.MonkeyPatch, days: int) -> None:
    right, wrong = team.sharing({"a.md": LINES, "b.md": LINES, "c.md": LINES})
    with monkeypatch.context() as patch:
        patch.setattr(clock, "now", lambda: time.time_ns() + days * 86400 * clock.SECOND)
        wrong.edit("a.md", "one", "1")
        wrong.edit("b.md", "two", "mine")
        wrong.rm("c.md")
        wrong.write("d.md", "new\n")
        wrong.sync()
    right.edit("a.md", "three", "3")
    right.edit("b.md", "two", "yours")
    right.append("c.md", "four")

    for path in converge(right, wrong):
        right.append(path, "more")

    assert not any(op.startswith("external") for op in right.ops())


def test_a_machine_that_lost_its_sync_state_undoes_nothing(team: Team) -> None:
    one, other = team.sharing(dict.fromkeys(("a.md", "b.md", "c.md", "d.md"), LINES))
    one.write("a.md", "newer\n")
    one.rm("b.md")
    one.sync()
    other.write("c.md", "newer\n")
    other.rm("d.md")
    shutil.rmtree(other.folder / "_local")

    assert converge(other, one) == {"a.md": b"newer\n", "c.md": b"newer\n"}


def test_a_remote_that_was_rolled_back_gets_back_what_it_lacks(team: Team) -> None:
    one, other = team.sharing({"a.md": LINES})
    one.append("a.md", "four")
    one.write("b.md", "b\n")
    one.sync()
    git(team.bare, "update-ref", "HEAD", "HEAD~")
    other.write("c.md", "c\n")
    other.sync()

    assert converge(one, other) == {"a.md": b"one\ntwo\nthree\nfour\n", "b.md": b"b\n", "c.md": b"c\n"}
    assert any("rewritten" in hint for hint in one.hints)


def test_log_lines_deleted_on_one_machine_are_lost_on_none(team: Team) -> None:
    one, other = team.sharing({"a.md": LINES})
    before = other.lines()
    shutil.rmtree(one.folder / "_activity")

    one.sync()
    other.sync()

    assert set(before) <= set(other.lines())
    assert other.notes() == {"a.md": LINES.encode()}


def test_a_read_only_note_waits_and_the_rest_goes_on(team: Team) -> None:
    one, other = team.sharing({"a.md": LINES})
    (other.folder / "a.md").chmod(0o444)
    one.edit("a.md", "one", "1")
    one.write("b.md", "b\n")
    one.sync()

    assert "read-only" in other.sync().skipped["a.md"]
    assert other.notes() == {"a.md": LINES.encode(), "b.md": b"b\n"}
    assert external.unlogged(other.store) == []
    assert not one.sync().received

    (other.folder / "a.md").chmod(0o600)
    other.append("a.md", "four")
    other.sync()
    one.sync()
    assert one.notes() == other.notes() == {"a.md": b"1\ntwo\nthree\nfour\n", "b.md": b"b\n"}
    assert (other.folder / "a.md").stat().st_mode & 0o777 == 0o600
