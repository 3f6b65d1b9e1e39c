"""Edits, appends, diffs, merges and credentials, with no disk."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mycelium import MyceliumError
from mycelium.journal import diffs, editing, merging, secrets

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
KEY = "-----BEGIN RSA " + "PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("one\r\ntwo\r\nthree\n", "one\ntwo", "1\n2\n2b", "1\r\n2\r\n2b\r\nthree\n"),
        ("a\r\nb\r\n", "a\n", "", "b\r\n"),
        ("a\nb\n", "a\r\nb", "c\r\nd", "c\nd\n"),
        ("a\r\nb\n", "a\r\n", "a\n", "a\nb\n"),
        ("\ufeff# Title\n", "# Title", "# Name", "\ufeff# Name\n"),
        ("e\u0301 cafe\u0301 e\u0301", "café", "thé", "e\u0301 thé e\u0301"),
        ("café cafe", "cafe", "bar", "café bar"),
        ("\u1112\u1161\u11ab x\r\n", "한 x", "y", "y\r\n"),
        ("aaa", "aa", "b", "ba"),
    ],
)
def test_an_edit_leaves_the_bytes_around_it(before, old, new, after):
    assert editing.replace_once("a.md", before.encode(), old, new) == after.encode()


@pytest.mark.parametrize("content", ["café".encode("latin-1"), "caf".encode("utf-16")])
def test_an_edit_names_a_note_that_is_not_utf8(content):
    with pytest.raises(MyceliumError, match=r"a\.md is not UTF-8"):
        editing.replace_once("a.md", content, "c", "x")


@pytest.mark.parametrize(
    ("before", "addition", "after"),
    [
        (b"a\r\nb", b"c\nd", b"a\r\nb\r\nc\r\nd\r\n"),
        (b"caf\xe9", b"\xef\xbb\xbfx\n", b"caf\xe9\nx\n"),
        (b"", b"x", b"x\n"),
    ],
)
def test_an_append_takes_the_notes_line_ending(before, addition, after):
    assert editing.append_lines("a.md", before, addition) == after


@pytest.mark.parametrize(("before", "addition"), [("café".encode(), b"th\xe9"), (b"caf\xe9", "thé".encode())])
def test_an_append_never_mixes_encodings(before, addition):
    with pytest.raises(MyceliumError, match="is not UTF-8 text"):
        editing.append_lines("a.md", before, addition)


@pytest.mark.parametrize(
    ("note", "told"),
    [
        ("x\nthe pool  \nholds 20\n", r"line 2 has it with other white space: 'the pool  \nholds 20'"),
        ("the\xa0pool\nholds 20", r"'the\xa0pool\nholds 20'"),
        ("x\rthe pool\rholds 20\r", r"'the pool\rholds 20'"),
        ("the pole\n" + "A long paragraph. " * 40 + "Now the Pool holds 30.", "line 2: …long paragraph. Now the Pool"),
    ],
)
def test_a_miss_shows_what_differs(note, told):
    with pytest.raises(MyceliumError) as missed:
        editing.replace_once("a.md", note.encode(), "the pool\nholds 20", "x")
    assert told in str(missed.value)


@seeded
@given(st.lists(st.sampled_from("abcdefgh"), max_size=30), st.lists(st.sampled_from("abcdefgh"), max_size=30))
def test_hunks_turn_the_old_lines_into_the_new(old, new):
    result = list(old)
    for hunk in reversed(diffs.hunks(old, new)):
        result[hunk.start : hunk.end] = new[hunk.new_start : hunk.new_end]
    assert result == new


@pytest.mark.parametrize(
    ("base", "current", "incoming", "merged"),
    [
        ("a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"),
        ("a", "a\nb\n", "a\nc", "a\nb\nc"),
        ("a\n", "a\nb\nc\n", "a\nb\n", "a\nb\nc\n"),
        ("a\nb\nc\n", "A\nb\nc\n", "A\nB\nc\n", "A\nB\nc\n"),
        ("a\nb\n", "A\nb\n", "a\nb\nc\n", "A\nb\nc\n"),
        ("a\nb\n", "a\nB\n", "a\nb\nc\n", "a\nB\nc\n"),
        ("a\nb\nc\n", "\ufeffa\r\nb\r\nC\r\n", "A\nb\nc\n", "\ufeffA\r\nb\r\nC\r\n"),
        ("a\nb\n", "a\nx\n", "a\ny\n", None),
        ("a\nb\n", "a\n", "a\ny\n", None),
        ("a\0", "b\0", "c\0", None),
    ],
)
def test_merge(base, current, incoming, merged):
    assert merging.merge(base.encode(), current.encode(), incoming.encode()) == (merged and merged.encode())


@seeded
@given(st.data())
def test_a_merge_keeps_every_line_that_either_side_added(data):
    base = [f"line {number}\n" for number in range(data.draw(st.integers(0, 8)))]

    def changed(side: str) -> list[str]:
        lines = list(base)
        for step, (at, dropped, added) in enumerate(
            data.draw(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 2), st.integers(0, 2)), max_size=3))
        ):
            lines[at : at + dropped] = [f"{side} {step} {number}\n" for number in range(added)]
        return lines

    ours, theirs = changed("ours"), changed("theirs")
    merged = merging.merge(*("".join(lines).encode() for lines in (base, ours, theirs)))
    if merged is not None:
        wanted = (set(ours) & set(theirs)) | (set(ours + theirs) - set(base))
        assert sorted(merged.decode().splitlines(keepends=True)) == sorted(wanted)


@pytest.mark.parametrize(
    "credential",
    [
        "AKIA" + "Q7RT" * 4,
        "sk-ant-" + "api03-" + "aB3_" * 20,
        "xoxb-" + "1234567890-" + "aB3" * 8,
        "sk_live_" + "aB3" * 8,
        f"{KEY}\r\nProc-Type: 4,ENCRYPTED\r\n\r\nMIIB\r\n-----END RSA PRIVATE KEY-----",
        f"{KEY}\\n{'MIIB' * 9}\\n-----END RSA PRIVATE KEY-----",
        f"{KEY}\n{'MIIB' * 9}",
    ],
)
def test_credentials_are_found_and_blanked(credential):
    content = f'first\nkey="{credential}".\n'.encode()
    assert secrets.find_new(content).line == 2
    assert secrets.find_new(content + b"more", before=content) is None
    assert secrets.blank(content) == b'first\nkey="[credential removed]".\n'


@pytest.mark.parametrize(
    "harmless",
    [
        "sha256:" + "0123456789abcdef" * 4,
        "the password is in the vault; tokens start with ghp_ or sk-ant-",
        "task-" + "a1" * 24,
        f"A key starts with {KEY} and ends with -----END RSA PRIVATE KEY-----.",
        "01MBG773Y1XKDYN8N5CK6Z8NN6 123e4567-e89b-12d3-a456-426614174000 ASIAPACIFICREGIONONE",
    ],
)
def test_hashes_ids_and_prose_pass(harmless):
    assert secrets.find_new(harmless.encode()) is None
