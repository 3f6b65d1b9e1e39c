"""The real Go 0.5.0 binary: on one journal with us, and on a twin journal as the reference for seeded commands."""

import json
import os
import posixpath
import random
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.cli import app
from mycelium.journal.notes import ABSENT, version_of
from tests.proofs import scenarios, trees
from tests.support.cli import BINARY, Cli, Result, logged


def test_the_two_take_turns_on_one_journal(cli: Cli, go: Cli, journal: Journal, mount: Path) -> None:
    ours = journal.write("a.md", "one\n").version
    theirs = go("edit", "./a.md", "--old", "one", "--new", "two", "--expected-version", ours).json["version"]
    conflict = cli("write", "a.md", "--expected-version", ours, stdin="stale\n", code=64).json
    assert (conflict["current_version"], conflict["changed_by"]["agent_id"]) == (theirs, "gopher")
    journal.append("a.md", "three", expected_version=theirs)
    journal.evolve("lesson", "shared")
    go("write", "a.md", "--expected-version", theirs, stdin="stale\n", code=64)
    go("mv", "a.md", "d/b.md")
    journal.restore("d/b.md")
    assert go("read", "d/b.md").out == "two\n"
    go("rm", "d/b.md")
    journal.restore("d/b.md")
    assert [entry.action for entry in journal.history("d/b.md").entries] == [
        *("restore", "rm", "restore", "mv", "append", "edit", "write")
    ]


def test_go_sees_nothing_of_our_local_state(go: Cli, journal: Journal, mount: Path) -> None:
    journal.write("a.md", "needle\n", rationale="enough text for the index " * 2000)
    journal.write("a.md", "needle again\n")
    journal.search("needle")
    assert os.listdir(mount / "_local/.index")
    assert [path for path in go("ls", "--recursive").lines if not path.startswith("_activity/")] == ["_lock", "a.md"]
    assert go("grep", "--pattern", "needle").lines == ["a.md:1:needle again"]


def test_a_change_by_go_is_seen_through_a_saved_index(go: Cli, journal: Journal, mount: Path) -> None:
    for turn in range(4):
        journal.write("a.md", f"ours {turn}\n", rationale="enough text for the index " * 1000)
        go.as_agent("alice" if turn % 2 else "gopher")("write", "a.md", stdin=f"theirs {turn}\n")
    journal.rm("a.md")
    assert [entry["op"] for entry in logged(mount)] == ["write"] * 8 + ["rm"]


def test_our_crash_stops_go_only_until_our_next_change(go: Cli, journal: Journal, mount: Path) -> None:
    scenarios.crashed(scenarios.overwrite, "write", "_activity")(journal)
    (file,) = mount.glob("_tx/pending/*.json")
    theirs = json.loads(next(scenarios.GO_JOURNALS.glob("*-pending-write/_tx/pending/*")).read_bytes())
    ours = json.loads(file.read_bytes())
    assert (list(ours), list(ours["activity"])) == (list(theirs), list(theirs["activity"]))
    go("write", "b.md", stdin="x", code=1)
    journal.log("x")
    go("write", "b.md", stdin="x")


def test_an_entry_that_go_glued_to_a_torn_line_still_counts(go: Cli, journal: Journal, mount: Path) -> None:
    go("write", "a.md", stdin="one\n")
    (file,) = mount.glob("_activity/*/*/*/*")
    file.write_bytes(file.read_bytes() + b'{"ts":"2027')
    go("write", "a.md", stdin="two\n")
    journal.write("a.md", "three\n")
    assert [entry.text("agent_id") for entry in journal.history().entries] == ["alice", "gopher", "gopher"]


# The differential test. Where we differ on purpose, docs/from-go.md lists it and `agreed` or `draw` says so.

PATHS = ["a.md", "b.md", "d/a.md", "d/e/c.txt", "d-1.md", "é 語.md", "d/_x.md", "./a.md", "d//a.md", "x/../b.md"]
BAD_PATHS = ["", "/abs.md", "../out.md", "_x.md", "_activity/y", "d/../_z", "d/e/first.md/below"]
WORDS = ["alpha", "beta", "Alpha", "a <b> & c", "café", "語", "- item", "--flag", "aa", "aaa", '"q"', "\\n", "\t", "7"]
REGEXES = ["^a", "a$", "(?i)ALPHA", r"\d+", r"\pL{5}", "[[:upper:]]", "a|語", "^$", "(", r"(?=a)", r"\bb"]
PAYLOADS = ['{"a": [1, 2.5, null]}', '"<é>"', "12345678901234567890123", "null", " [ ] ", "{", "NaN"]


def draw(chance: random.Random, notes: dict[str, bytes]) -> tuple[list[str], str]:
    """A command line that both programs know, and its stdin."""

    def path() -> str:
        return chance.choice(BAD_PATHS if chance.random() < 0.08 else PATHS)

    def maybe(name: str, *values: str) -> list[str]:
        value = chance.choice(values)
        return chance.choice([[], [], [name, value], [f"{name}={value}"]])

    target, word = path(), chance.choice(WORDS)
    content = notes.get(posixpath.normpath(target))
    current = ABSENT if content is None else version_of(content)
    why = maybe("--rationale", *WORDS)
    terms = maybe("--expected-version", current, current, ABSENT, version_of(b"?"), "sha256:x") + why
    text = "".join(chance.choice(WORDS) + chance.choice([" ", "\n", "\n\n", ""]) for _ in range(chance.randint(1, 8)))
    old = word if (content or b"").count(word.encode()) != 1 and "sha256:" not in "".join(terms) else ""
    old = old or max((content or b"?").decode().split("\n"), key=len)
    if "sha256:" in "".join(terms) and (content or b"").count(old.encode()) != 1:
        terms = why  # we check the version before the match
    pattern = chance.choice([["--pattern", word], ["--regex", "--pattern", chance.choice(REGEXES)]])
    place = chance.choice(["d", "d/", "d/e", *notes])
    words = chance.choice(
        [
            *[["write", target, *terms]] * 3,
            *[["edit", target, "--old", old, "--new", chance.choice([*WORDS, ""]), *terms]] * 2,
            ["write", "a.md", "--expected-version", "v1"],  # by itself, as we check it before all else
            ["rm", *terms, target],
            ["mv", target, *terms, path() if target in PATHS else "b.md"],
            ["read", target, *maybe("--format", "json", "json", "text", "xml")],
            ["ls", "--recursive", *chance.choice([[], ["*.md"], ["d/*"], ["[a-b].md"], ["?.txt"]])],
            ["grep", *pattern, "--path", place, *maybe("--limit", "1", "3", "0"), *maybe("--format", "json")],
            ["grep", *pattern],
            ["grep", "--pattern", word, "--path", chance.choice(["missing", "../out"])],
            ["log", "decision", *maybe("--path", "a.md"), *maybe("--payload-json", *PAYLOADS), *why],
        ]
    )
    return words + ["--unknown"] * (chance.random() < 0.02), text


def agreed(words: list[str], result: Result) -> object:
    """The part of a result that both programs promise."""
    if result.code == 64:
        return 64, [(key, value) for key, value in result.json.items() if key not in ("changed_by", "diff")]
    if result.code:
        return result.code, result.stdout
    if words[0] in ("write", "edit") or "json" in "".join(words):
        return result.stdout and with_clean_paths(result.json)
    if words[0] in ("ls", "grep"):
        return [line for line in result.lines if not line.startswith("_")]  # we leave the log out
    return result.stdout


def with_clean_paths(fields: dict) -> list[tuple[str, object]]:
    """Go repeats a path as it was typed."""
    kept = {key: value for key, value in fields.items() if key not in ("ts", "tx_id")}
    return [(key, posixpath.normpath(value) if key in ("path", "from") else value) for key, value in kept.items()]


def in_this_process(cli: Cli, monkeypatch: pytest.MonkeyPatch) -> Callable[..., Result]:
    """The real command, without the start-up that would take nine tenths of the time."""
    for name, value in cli.env.items():
        monkeypatch.setenv(name, value)

    def run(*words: str, stdin: str, code: None) -> Result:
        with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            os.pwrite(source.fileno(), stdin.encode(), 0)
            saved = [os.dup(descriptor) for descriptor in range(3)]
            try:
                for descriptor, file in enumerate((source, out, err)):
                    os.dup2(file.fileno(), descriptor)
                exit_code = app.run(words)
            finally:
                for descriptor, original in enumerate(saved):
                    os.dup2(original, descriptor)
                    os.close(original)
            return Result(exit_code, os.pread(out.fileno(), 1 << 24, 0), os.pread(err.fileno(), 1 << 24, 0))

    return run


def compare(ours: Callable[..., Result], go: Cli, mount: Path, seed: int, steps: int) -> None:
    twin = replace(go, mount=mount.with_name("twin"), variables={})
    chance, codes = random.Random(seed), Counter()
    for step in range(steps):
        notes = trees.notes_in(trees.capture(mount)) if step else {}
        words, stdin = draw(chance, notes) if step else (["write", "d/e/first.md"], "first\n")
        result, reference = (run(*words, stdin=stdin, code=None) for run in (ours, twin))
        assert agreed(words, result) == agreed(words, reference), (step, words, result.err, reference.err)
        codes[result.code] += 1
    assert trees.notes_in(trees.capture(mount)) == trees.notes_in(trees.capture(twin.mount))
    logs = [sorted(journal.glob("_activity/*/*/*/*")) for journal in (mount, twin.mount)]
    our_log, their_log = (b"".join(map(Path.read_bytes, files)).splitlines() for files in logs)
    assert [with_clean_paths(json.loads(line)) for line in our_log] == [
        with_clean_paths(json.loads(line)) for line in their_log
    ]
    assert codes.keys() == {0, 1, 2, 64, 65}
    assert codes[0] > steps // 3


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))])
def test_seeded_commands_give_the_same_results(cli: Cli, go: Cli, mount: Path, monkeypatch, seed: int, tally) -> None:
    compare(in_this_process(cli, monkeypatch), go, mount, seed, steps=400)
    tally("commands compared with Go", 400)


@pytest.mark.slow
def test_and_so_they_do_through_the_built_binary(cli: Cli, go: Cli, mount: Path, tally) -> None:
    compare(replace(cli, program=BINARY), go, mount, seed=100, steps=400)
    tally("commands compared with Go", 400)
