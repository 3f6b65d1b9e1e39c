"""Each stated limit, just under and just over."""

import pytest

from mycelium import BadInput, Refused
from mycelium.journal import limits
from tests.support.cli import logged

CASES = {
    "rationale": (limits.RATIONALE_BYTES, lambda journal, size: journal.write("a.md", "x", rationale="r" * size)),
    "entry": (limits.RATIONALE_BYTES, lambda journal, size: journal.evolve("lesson", "é" + "r" * (size - 2))),
    "target": (limits.LABEL_BYTES, lambda journal, size: journal.evolve("lesson", "r", target="t" * size)),
    "kind": (64, lambda journal, size: journal.evolve("k" * size, "r", kind_definition="d")),
    "op": (limits.LABEL_BYTES, lambda journal, size: journal.log("o" * size)),
    "payload": (limits.PAYLOAD_BYTES, lambda journal, size: journal.log("x", payload=b'"%b"' % (b"p" * (size - 2)))),
    "depth": (limits.PAYLOAD_DEPTH, lambda journal, size: journal.log("x", payload=b"[" * size + b"]" * size)),
    "name": (limits.NAME_BYTES, lambda journal, size: journal.write("n" * size, "x")),
    "path": (limits.PATH_BYTES, lambda journal, size: journal.write(("d" * 99 + "/") * 10 + "n" * (size - 1000), "x")),
}


@pytest.mark.parametrize("case", CASES)
def test_the_limit_is_taken_and_one_more_changes_nothing(journal, mount, case):
    limit, attempt = CASES[case]
    with pytest.raises((Refused, BadInput)) as refusal:
        attempt(journal, limit + 1)
    assert (len(str(refusal.value)) < 200, mount.exists()) == (True, False)
    attempt(journal, limit)
    assert journal.history().entries


def test_a_full_note_is_kept_and_cannot_grow(cli, mount):
    full = b"first\n".ljust(limits.NOTE_BYTES, b"\n")
    assert "64 MiB" in cli("write", "a.md", stdin=full + b"\n", code=65).err
    cli("write", "a.md", stdin=full)
    cli("append", "a.md", stdin="x", code=65)
    cli("edit", "a.md", "--old", "first", "--new", "second", code=65)
    assert (len(logged(mount)), (mount / "a.md").read_bytes() == full) == (1, True)


@pytest.mark.parametrize(
    "path", ["x" * 100_000, "/" + "x" * 100_000, "[" * 100_000, "a/" * 50_000, "\ud800"], ids=range(5)
)
def test_a_path_that_no_system_could_open_is_refused_briefly(journal, path):
    journal.write("a.md", "x")
    for call in (journal.read, journal.ls, journal.glob, journal.history):
        with pytest.raises(BadInput) as refusal:
            call(path)
        assert len(str(refusal.value)) < 500
