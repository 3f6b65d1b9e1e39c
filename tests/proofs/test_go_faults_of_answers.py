"""The Go tool's silent wrong answers and its faults with text. The numbers are those in docs/from-go.md."""

import base64
import os
import pty
import unicodedata
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.journal.errors import BadInput, MyceliumError, Refused
from tests.proofs import scenarios
from tests.support.cli import Cli, logged

NFC, NFD = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))


def found(journal: Journal, pattern: str, **options) -> list[tuple[str, int]]:
    return [(match.path, match.line) for match in journal.grep(pattern, **options).matches]


def test_15_a_long_line_hides_nothing(journal: Journal) -> None:
    journal.write("a.md", f"needle\n{'x' * 65_536}\n{'y' * 1_000_000} needle\n", rationale="<" * 11_000)
    journal.log("needle")
    assert found(journal, "needle") == [("a.md", 1), ("a.md", 3)]
    assert [line for _, line in found(journal, "needle", path="_activity")] == [2]


@pytest.mark.parametrize("spelling", ["link", "link/", "journal/", "journal//", "./journal/.", "journal/d/.."])
def test_16_and_17_any_spelling_of_the_mount_works(cli: Cli, journal: Journal, tmp_path: Path, spelling: str) -> None:
    journal.write("d/a.md", "needle\n")
    (tmp_path / "link").symlink_to("journal")
    spelled = cli.with_env(MYCELIUM_MOUNT=spelling)
    assert spelled("ls", "--recursive").lines == ["d/a.md"]
    assert spelled("grep", "needle").lines == ["d/a.md:1:needle"]


@pytest.mark.parametrize("name", ["proj[1]", "proj[x", "a*b?", "a b#c%20"])
def test_18_the_mount_is_no_pattern(tmp_path: Path, name: str) -> None:
    journal = Journal(tmp_path / name, agent_id="carol")
    scenarios.from_go("v0.2.1-pending-write")(journal)
    journal.log("x", rationale="enough text for the index " * 2000)
    journal.evolve("lesson", "kept")
    assert "kept" in [event.rationale for event in journal.evolution()]
    assert [entry["rationale"] for entry in logged(tmp_path / name) if entry.get("recovered")] == ["killed write"]
    assert journal.glob("*/db.md").paths == ["notes/db.md"]


def test_19_grep_takes_a_file(cli: Cli, journal: Journal) -> None:
    journal.write("d/b.md", "x\n")
    journal.write("d/c.md", "x\n")
    assert cli("grep", "--pattern", "x", "--path", "d/b.md").lines == ["d/b.md:1:x"]


def test_20_only_what_was_cut_is_called_truncated(cli: Cli, journal: Journal) -> None:
    journal.write("a.md", "one\ntwo\n")
    assert cli("grep", "one", "--limit", "1").lines == ["a.md:1:one"]
    assert cli("grep", "o", "--limit", "1", "--format", "json").json["truncated"] is True


@pytest.mark.parametrize("words", ["a -> b", "<a> & b", 'said "no"', "C:\\temp", "café"])
def test_21_log_text_is_found_as_it_was_typed(journal: Journal, go: Cli, words: str) -> None:
    journal.log("ours", rationale=words)
    go("log", "theirs", "--rationale", words)
    assert len(found(journal, words, path="_activity")) == 2


@pytest.mark.parametrize("path", [".notes.md", "d/.notes.md", ".d/notes.md"])
def test_22_nothing_is_written_where_it_cannot_be_seen(journal: Journal, path: str) -> None:
    journal.write("a.md", "x")
    for attempt in (
        lambda: journal.write(path, "x"),
        lambda: journal.append(path, "x"),
        lambda: journal.mv("a.md", path),
    ):
        with pytest.raises(Refused, match="hidden"):
            attempt()


def test_22_the_log_of_a_dot_agent_is_searched(journal: Journal, go: Cli) -> None:
    go.as_agent(".h")("log", "needle")
    assert len(found(journal, "needle", path="_activity")) == len(journal.history().entries) == 1


@pytest.mark.parametrize("op", ["write", "edit", "rm", "mv", "evolve", "external_write", "forget", "set_aside"])
def test_23_log_cannot_imitate_the_journal(journal: Journal, op: str) -> None:
    with pytest.raises(Refused):
        journal.log(op, path="a.md", rationale="x")


def test_23_an_imitation_by_the_go_tool_counts_for_nothing(journal: Journal, go: Cli, mount: Path) -> None:
    journal.write("a.md", "x")
    go("log", "rm", "--path", "a.md")
    go("log", "evolve", "--rationale", "x")
    journal.write("a.md", "y")
    assert [entry["op"] for entry in logged(mount)] == ["write", "rm", "evolve", "write"]
    assert journal.evolution() == []


def test_24_a_replaced_rule_stays_replaced(journal: Journal) -> None:
    other = journal.evolve("question", "something else")
    journal.evolve("convention", "v1", target="t")
    second = journal.evolve("convention", "v2", target="t", supersedes=other.id)
    assert [event.rationale for event in journal.evolution()] == ["v2"]
    journal.retire(second.id, "over")
    assert journal.evolution() == []


@pytest.mark.parametrize("command", ["ls", "grep x", "read a.md", "glob *", "history", "evolve --kinds", "search x"])
def test_25_output_that_is_lost_is_an_error(cli: Cli, journal: Journal, command: str) -> None:
    journal.write("a.md", "x\n")
    with open("/dev/full", "wb") as full:
        process = cli.start(*command.split(), stdout=full)
        _, said = process.communicate()
    assert process.returncode == 1
    assert b"No space left" in said
    assert said.count(b"\n") == 1


def test_26_crlf_is_matched_and_kept(journal: Journal) -> None:
    journal.write("a.md", b"zero\r\none\r\ntwo\r\nthree\r\n")
    journal.edit("a.md", "one\ntwo", "1\n1.5\n2")
    journal.append("a.md", "four\n")
    assert journal.read("a.md").content == b"zero\r\n1\r\n1.5\r\n2\r\nthree\r\nfour\r\n"
    assert found(journal, "^three$", regex=True) == [("a.md", 5)]


def test_27_a_bom_and_nfd_are_matched_and_kept(journal: Journal) -> None:
    journal.write("a.md", f"\ufeff# Title\n{NFD} one\n{NFD} two\n")
    assert found(journal, "^# Title", regex=True) == [("a.md", 1)]
    assert found(journal, NFC) == [("a.md", 2), ("a.md", 3)]
    journal.edit("a.md", f"{NFC} two", "tea")
    assert journal.read("a.md").content.decode() == f"\ufeff# Title\n{NFD} one\ntea\n"


@pytest.mark.parametrize(("first", "second"), [(f"{NFC}.md", f"{NFD}.md"), ("db.md", "DB.md"), ("d/a.md", "D/b.md")])
def test_27_names_that_look_alike_draw_a_hint(journal: Journal, hints: list[str], first: str, second: str) -> None:
    journal.write(first, "x")
    assert hints == []
    journal.write(second, "y")
    assert "only by case or Unicode form" in hints[0]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "latin-1"])
def test_27_another_encoding_is_named_and_left_alone(journal: Journal, hints: list[str], encoding: str) -> None:
    content = "café needle\n".encode(encoding)
    journal.write("a.md", content)
    hints.clear()
    assert found(journal, "needle") == []
    assert hints == ["not searched: a.md (not UTF-8 text)"]
    with pytest.raises(MyceliumError, match="not UTF-8"):
        journal.edit("a.md", "needle", "pin")
    assert journal.read("a.md").content == content


def test_28_a_binary_file_has_a_version_and_stays_out_of_grep(cli: Cli) -> None:
    content = b"needle\0\x1b[2J\xff"
    version = cli("write", "a.bin", stdin=content).json["version"]
    shown = cli("read", "a.bin", "--format", "json").json
    assert (shown["version"], base64.b64decode(shown["content_base64"])) == (version, content)
    searched = cli("grep", "needle")
    assert searched.stdout == b""
    assert "a.bin" in searched.err


def test_28_a_terminal_gets_no_escape_from_a_note(cli: Cli, journal: Journal) -> None:
    journal.write("a.md", "needle \x1b[2J\n")
    screen, terminal = pty.openpty()
    cli.start("grep", "needle", stdout=terminal).communicate()
    shown = os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)
    assert shown == b"a.md:1:needle \\x1b[2J\r\n"


def test_29_odd_names_are_refused_or_shown_on_one_line(cli: Cli, journal: Journal, mount: Path) -> None:
    for path in ("a\nb.md", "new/", os.fsdecode(b"\xff.md")):
        with pytest.raises(BadInput):
            journal.write(path, "x")
    for path in ("./a", "a", "d//../a"):
        journal.write(path, "x")
    assert {entry["path"] for entry in logged(mount)} == {"a"}
    (mount / "by\nhand.md").write_text("x")
    (mount / os.fsdecode(b"\xff.md")).write_text("x")
    assert cli("ls").lines[:2] == ["a", "by\\nhand.md"]
    assert len(cli("ls").lines) == len(cli("grep", "x").lines) == 3


def test_30_a_fifo_hangs_nothing(cli: Cli, journal: Journal, mount: Path) -> None:
    journal.write("a.md", "x\n")
    os.mkfifo(mount / "p")
    searched = cli("grep", "--pattern", "x")
    assert searched.lines == ["a.md:1:x"]
    assert "p (not a regular file)" in searched.err
    for attempt in (journal.read, journal.rm, lambda path: journal.write(path, "x")):
        with pytest.raises(MyceliumError, match="not a regular file"):
            attempt("p")
    assert cli("search", "x").out.startswith("a.md")


def test_34_a_long_definition_is_cut_between_characters(cli: Cli, journal: Journal) -> None:
    for shift in range(3):
        journal.evolve(f"kind{shift}", "why", kind_definition="x" * shift + "語" * 200)
    shown = cli("evolve", "--kinds", "--format", "text").lines  # decodes strictly
    assert [line.split("\t")[2][-2:] for line in shown[5:]] == ["語…"] * 3


@pytest.mark.parametrize("pattern", ["(a+)+$", "(a|aa)*b", "(.*a){20}$", "(a?){1000}b"])
def test_held_no_regex_backtracks(cli: Cli, journal: Journal, pattern: str) -> None:
    """With backtracking these would not end at all."""
    journal.write("a.md", "a" * 60_000 + "!\n")
    assert cli("grep", "--regex", pattern).stdout == b""
