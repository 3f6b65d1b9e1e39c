"""read, ls, glob and grep."""

import base64
import hashlib
import os
import pty
from pathlib import Path

import pytest


@pytest.fixture
def tree(cli, mount: Path) -> None:
    files = {"a-b.md": "# Dashes\nneedle\n", "a/z.md": "---\ntitle: Zed\n---\nNeedle\n", "a/deep/y.txt": "needle\n"}
    for name, body in (files | {".hidden/h.md": "needle\n"}).items():
        (mount / name).parent.mkdir(parents=True, exist_ok=True)
        (mount / name).write_text(body)
    cli("log", "remark", "--rationale", 'a needle -> "here"')


def test_binary_and_large_content_comes_back_byte_for_byte(cli):
    content = os.urandom(3 << 20) + b"\0\xff"
    version = cli("write", "blob", stdin=content).json["version"]
    assert version == "sha256:" + hashlib.sha256(content).hexdigest()
    assert cli("read", "blob").stdout == content
    shown = cli("read", "./blob", "--format", "json").json
    assert (shown["path"], shown["version"], base64.b64decode(shown["content_base64"])) == ("blob", version, content)


def test_read_lines(cli, journal):
    journal.write("a.md", "1\r\n2\u2028still 2\n3\n4")
    assert [cli("read", "a.md", "--lines", span).out for span in ("2:3", ":1", "4:", "3")] == [
        "2\u2028still 2\n3\n",
        "1\r\n",
        "4",
        "3\n",
    ]
    assert "ends before" in cli("read", "a.md", "--lines", "9:10").err
    assert "--lines takes A:B" in cli("read", "a.md", "--lines", "3:2", code=2).err


def test_a_missing_note_points_at_one_that_looks_alike(cli, journal):
    journal.write("Café.md", "x")
    assert "did you mean Café.md?" in cli("read", "cafe\u0301.md", code=1).err
    assert "only by case or Unicode form" in cli("write", "café.md", stdin="y").err


@pytest.mark.usefixtures("tree")
def test_ls_and_glob(cli):
    expected = {
        ("ls",): ["a-b.md", "a/"],
        ("ls", "a/"): ["a/deep/", "a/z.md"],
        ("ls", "--recursive=true"): ["a-b.md", "a/deep/y.txt", "a/z.md"],
        ("ls", "*.md"): ["a-b.md"],
        ("ls", "*.md", "-r"): ["a-b.md", "a/z.md"],
        ("ls", "*/*"): ["a/deep/", "a/z.md"],
        ("ls", "**/*.txt"): ["a/deep/y.txt"],
        ("glob", "[y-z].*"): ["a/deep/y.txt", "a/z.md"],
        ("glob", "*.jsonl"): [],
    }
    assert {call: cli(*call).lines for call in expected} == expected
    assert cli("glob", "_activity/*/*/*/*.jsonl").out.endswith("/alice.jsonl\n")
    assert "invalid pattern" in cli("glob", "[a", code=2).err


@pytest.mark.usefixtures("tree")
def test_long_and_cut_listings(cli):
    columns = [line.split("\t") for line in cli("ls", "-rl").lines]
    assert [(path, size, title) for path, size, _, title in columns][::2] == [
        ("a-b.md", "16", "Dashes"),
        ("a/z.md", "26", "Zed"),
    ]
    assert cli("ls", "-r", "--limit", "1").lines[1].startswith("(truncated: 2 more")
    assert cli("ls", "--limit", "1", "--format", "json").json == {"entries": [{"path": "a-b.md"}], "truncated": True}


@pytest.mark.usefixtures("tree")
def test_grep(cli):
    assert cli("grep", "needle").lines == ["a/deep/y.txt:1:needle", "a-b.md:2:needle"]
    assert cli("grep", "-i", "--pattern", "NEEDLE", "--file-type", "md", "--path", "a").lines == ["a/z.md:4:Needle"]
    assert cli("grep", "--regex", r"\A#.*s$", "--format", "json").json == {
        "matches": [{"path": "a-b.md", "line": 1, "text": "# Dashes"}],
        "truncated": False,
    }
    assert cli("grep", "needle", "--limit", "1").lines[-1] == "(truncated: limit reached at 1 matches)"
    assert len(cli("grep", 'needle -> "here"', "--path", "_activity").lines) == 1
    missed = cli("grep", "remark")
    assert (missed.out, "--path _activity" in missed.err) == ("", True)
    assert "invalid regex" in cli("grep", "--regex", "(?=a)", code=2).err


def test_grep_context_shows_each_line_once(cli, journal):
    journal.write("a.md", "hit\n2\nhit\nhit\n5\n6\n7\nhit\n")
    assert cli("grep", "-C1", "hit").lines == [
        *("a.md:1:hit", "a.md-2-2", "a.md:3:hit", "a.md:4:hit", "a.md-5-5"),
        *("--", "a.md-7-7", "a.md:8:hit"),
    ]


def test_grep_shows_the_matching_part_of_a_long_line(cli, journal):
    journal.write("a.md", "x" * 100_000 + "needle" + "y" * 100_000)
    (line,) = cli("grep", "needle").lines
    assert "needle" in line
    assert len(line) < 2100


def test_a_closed_pipe_is_quiet_and_a_full_one_is_an_error(cli, journal):
    journal.write("big.md", "line\n" * 200_000)
    reader = cli.start("read", "big.md")
    reader.stdout.read(5)
    reader.stdout.close()
    assert (reader.wait(), reader.stderr.read()) == (141, b"")
    with open("/dev/full", "wb") as full:
        writer = cli.start("ls", stdout=full)
        assert (b"No space left" in writer.communicate()[1], writer.returncode) == (True, 1)


def test_a_terminal_is_shown_controls_and_a_pipe_is_given_them(cli, journal):
    journal.write("a.md", "\x1b]0;title\x07text\n")
    ours, terminal = pty.openpty()
    cli.start("read", "a.md", stdout=terminal).communicate()
    assert os.read(ours, 100) == rb"\x1b]0;title\x07text" + b"\r\n"
    assert cli("read", "a.md").out.startswith("\x1b")
