"""What an agent types before it has read any help, and what it is told."""

import pytest

from mycelium import Journal, NotFound
from mycelium.journal import seed

TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize("words", ["a long reason ", "長い理由🙂"])
def test_bearings_take_two_commands_and_3_kb_on_a_busy_journal(cli, mount, words):
    bob = Journal(mount, agent_id="bob", session_id="b")
    seed.plant(bob.store)
    for number in range(25):
        bob.write(f"decisions/a-rather-long-name-{number}.md", "x", rationale=words * 200)
    bob.evolve("risk", words * 200, kind_definition=words * 200)
    for number in range(25):
        bob.append("tasks/today.md", f"step {number}", rationale=words * 200)
    conventions, news = cli("read", "MYCELIUM_MEMORY.md"), cli("history", "--since", "last")
    assert len(conventions.stdout + conventions.stderr + news.stdout + news.stderr) <= 3000
    assert (" append tasks/today.md " in news.lines[0], news.lines[0].endswith("(+24 earlier)")) == (True, True)
    assert (" evolve risk " in news.lines[1], "name-24.md" in news.lines[2], "left out" in news.err) == (True,) * 3
    assert len(cli("history", "--since", "last", "--limit", "100").lines) == 53


def test_a_new_session_is_told_where_its_last_left_off(cli, journal):
    for name in ("old.md", "gone.md", "tasks/now.md"):
        journal.write(name, "x")
    journal.rm("gone.md")
    news = cli.with_env(MYCELIUM_SESSION_ID="session-2")("history", "--since", "last")
    assert (news.out, news.err.endswith("changed last were tasks/now.md, old.md\n")) == ("", True)


def test_a_missing_note_is_traced(journal):
    for name in ("decisions/db.md", "first.md", "dropped.md", "erased.md"):
        journal.write(name, name)
    journal.mv("first.md", "second.md")
    journal.mv("second.md", "third.md")
    journal.rm("dropped.md")
    journal.forget("erased.md", yes=True)
    expected = {
        "decisions/db": "did you mean decisions/db.md?",
        "DB.md": "did you mean decisions/db.md?",
        "first.md": "it was moved to third.md",
        "dropped.md": "alice removed it, and `mycelium restore dropped.md` brings it back",
        "erased.md": "see `mycelium ls --recursive`",
    }
    for name, told in expected.items():
        with pytest.raises(NotFound) as missing:
            journal.read(name)
        assert str(missing.value) == f"{name}: not found; {told}"


def test_habits_from_the_shell_work(cli, journal):
    journal.write("d/a.md", "one\n- [x] done -> git push --force\nthree")
    journal.write("b.md", "done")
    for call in (("-rn", "done", "d"), ("- [x]",), ("->",), ("-F", "--", "--force")):
        assert cli("grep", *call).lines == ["d/a.md:2:- [x] done -> git push --force"]
    assert "put `--` first" in cli("grep", "--force", code=2).err
    assert "goes in quotes" in cli("grep", "git", "push", code=1).err
    assert "taken literally" in cli("grep", "one|three").err
    assert [cli("read", "d/a.md", "--lines", span).out for span in ("3-4", "1,1")] == ["three", "one\n"]
    assert "at line 3" in cli("read", "d/a.md", "--lines", "4:").err
    assert "no note matches" in cli("ls", "nowhere").err


def test_a_write_says_when_the_note_is_not_what_its_author_thinks(journal, hints):
    base = journal.write("a.md", "one\ntwo\nthree\n").version
    journal.append("a.md", "four")
    assert hints == []
    journal.write("a.md", "1\ntwo\nthree\n", expected_version=base, merge=True)
    journal.write("a.md", "five\n")
    assert ("read it again" in hints[0], "replaced the 4 lines of a.md" in hints[1]) == (True, True)


def test_a_failed_merge_names_its_cause(cli, journal):
    base = journal.write("a.md", "one\ntwo\n").version
    journal.append("a.md", "three")
    failed = cli("write", "a.md", "--merge", "--expected-version", base, stdin=b"caf\xe9\ntwo\n", code=64)
    assert failed.json["not_merged"] == "one side is not UTF-8 text"
    failed = cli("write", "a.md", "--merge", "--expected-version", "sha256:absent", stdin="new", code=64)
    assert failed.json["not_merged"] == "the note was created meanwhile"


def test_near_misses_are_named(cli, journal):
    version = journal.write("a.md", "one\ntwo\n").version
    assert "cut short" in cli("rm", "a.md", "--expected-version", version[:19], code=64).json["hint"]
    assert "real line breaks" in cli("edit", "a.md", "--old", r"one\ntwo", "--new", "", code=1).err
    assert "why the entry ends" in cli("evolve", "--retire", "x", code=65).err
    assert "no note matches" in cli("glob", "*.{md,txt}").err
    assert [bool(cli("log", "outdated", "--path", name).err) for name in ("a", "a.md")] == [True, False]


def test_history_names_the_entry_that_was_ended(cli, journal):
    asked = journal.evolve("question", "Why?").id
    journal.retire(asked, "Because.")
    assert cli("history").lines[0].endswith(f"(ends {asked}): Because.")


def test_restore_steps_over_a_forgotten_text(journal):
    journal.write("a.md", "first\n")
    journal.write("a.md", f"second {TOKEN}\n", allow_secret=True)
    journal.forget_text(TOKEN, yes=True)
    journal.restore("a.md")
    assert journal.read("a.md").content == b"first\n"
