"""Diffs, merges and edits of notes too long to take line by line."""

import random
import tracemalloc
import unicodedata

import pytest

from mycelium.journal import diffs, editing, merging, text
from mycelium.journal.lines import Lines

SHAPES = {
    "numbered": lambda: b"".join(b"%x\n" % number for number in range(300_000)),
    "all alike": lambda: b"a\n" * 900_000,
    "one line": lambda: b"word " * 400_000 + b"\n",
    "windows": lambda: b"ab\r\n" * 500_000,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_merge_and_a_diff_need_a_few_copies_of_the_note(shape):
    body = SHAPES[shape]()
    base, current, incoming, both = (
        b"%b\n%b%b\n%b%b\n" % (top, body, middle, body, end)
        for top, middle, end in ((b"T", b"M", b"E"), (b"t", b"M", b"e"), (b"T", b"m", b"E"), (b"t", b"m", b"e"))
    )
    tracemalloc.start()
    try:
        merged = merging.merge(base, current, incoming)
        diff = diffs.unified(base, both, 4000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert merged == both
    assert [line for line in diff.split("\n") if line.startswith(("+", "-"))] == ["-T", "+t", "-M", "+m", "-E", "+e"]
    assert peak < 10 * len(base)


@pytest.mark.parametrize(("kinds", "changes"), [(10**9, 5), (10**9, 3000), (40, 50), (2, 20)])
def test_scattered_changes_are_each_found(kinds, changes):
    chance = random.Random(changes)
    old = [f"line {chance.randrange(kinds)}\n" for _ in range(60_000)]
    new = list(old)
    for number in range(changes):
        at = chance.randrange(len(new))
        new[at : at + chance.randrange(3)] = [f"new {number}\n"] * chance.randrange(3)
    found = list(diffs.changes(Lines("".join(old)), Lines("".join(new))))
    for hunk in reversed(found):
        old[hunk.start : hunk.end] = new[hunk.new_start : hunk.new_end]
    assert old == new
    if kinds > 10**6:
        assert sum(hunk.end - hunk.start for hunk in found) <= 2 * changes


def test_a_rewritten_note_says_how_much_its_diff_leaves_out():
    assert diffs.unified(b"a\n" * 400_000, b"b\n" * 400_000, 35) == (
        "@@ -1,400000 +1,400000 @@\n-a\n-a\n-a\n(799,997 more lines left out)\n"
    )


def test_an_edit_far_into_a_decomposed_line_leaves_the_rest():
    filler = "cafe\u0301 \r\n" * 3000 + "\u1112\u1161\u11ab" * 3000 + " the\u0301" * 3000
    edited = editing.replace_once("a.md", f"{filler} cle\u0301\r\n{filler}".encode(), "clé\n", "key\n")
    assert edited == f"{filler} key\r\n{filler}".encode()


def test_an_endless_run_of_marks_is_normalised_in_pieces(monkeypatch):
    normalize, sizes = unicodedata.normalize, []
    monkeypatch.setattr(
        unicodedata, "normalize", lambda form, piece: sizes.append(len(piece)) or normalize(form, piece)
    )
    assert text.nfc("a" + "\u0301\u0316" * 5000 + " cafe\u0301").endswith(" café")
    assert max(sizes) <= 256
