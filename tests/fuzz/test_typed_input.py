"""Whatever is typed gets an answer or an error of ours."""

import fnmatch
import json
import os
import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mycelium import Journal, MyceliumError, render
from mycelium.journal import clock, editing, payload, text
from mycelium.search import globs
from tests.support.fuzzing import fuzzed, line_like, made_of

pytestmark = pytest.mark.slow

BODY = "# Café\r\nWe use Postgres (v16) and a|b.\n\nİstanbul straße 長い 🙂 e\u0301\n"
typed_paths = made_of("a", "b.md", "/", "//", ".", "..", "../", "_", "_activity", ".git", "-", "\\", "*", "x" * 200)


def _valid(typed: str) -> str:
    return typed.encode(errors="ignore").decode()


@pytest.fixture
def stocked(journal: Journal) -> Journal:
    journal.write("a/b.md", BODY)
    journal.evolve("lesson", BODY)
    return journal


@fuzzed(1500)
@given(typed_paths, typed_paths)
def test_a_path_is_refused_or_stays_inside(tmp_path, first, second):
    with tempfile.TemporaryDirectory(dir=tmp_path) as folder:
        journal = Journal(f"{folder}/journal")
        for call in (journal.read, journal.ls, journal.history, journal.restore, journal.rm):
            with suppress(MyceliumError):
                call(first)
        with suppress(MyceliumError):
            journal.log("remark", path=first)
        try:
            journal.write(first, "kept")
        except MyceliumError:
            return
        with suppress(MyceliumError):
            journal.mv(first, second)
        (listed,) = journal.ls(recursive=True).paths
        assert (journal.read(listed).content, os.listdir(folder)) == (b"kept", ["journal"])


@fuzzed(6000)
@given(made_of("*", "**", "**/", "?", "[", "]", "^", "-", "\\", "/", "a", "b.md", "_", ".", "{"))
def test_a_glob_finds_only_what_is_there(stocked, pattern):
    with suppress(MyceliumError):
        for path in stocked.glob(pattern).paths + stocked.ls(pattern).paths:
            assert os.path.exists(f"{stocked.path}/{path}")


@fuzzed(4000)
@given(st.lists(st.sampled_from([*"ab.*?+(", "[ab]", "[a-c]"])).map("".join), st.text("abc.+(", min_size=1))
def test_a_plain_glob_agrees_with_fnmatch(pattern, name):
    assert globs.matcher(pattern)(name) == fnmatch.fnmatchcase(name, pattern)


@fuzzed(6000)
@given(
    made_of(*"()[]{}|*+?^$.\\", "a", "Café", "\\C", "\\z", "\\b", "(?i)", "(?s)", "\\pL", "{1000}", "\\xff"),
    st.fixed_dictionaries({"regex": st.booleans(), "ignore_case": st.booleans(), "context": st.integers(0, 2)}),
)
def test_grep_gives_real_lines(stocked, pattern, options):
    with suppress(MyceliumError):
        orjson.dumps(render.grep_json(stocked.grep(pattern, path="_activity", **options), context=True))
        for match in stocked.grep(pattern, **options).matches:
            assert match.text == BODY.replace("\r\n", "\n").split("\n")[match.line - 1]


@fuzzed(4000)
@given(made_of(*"\"'()*:^-+_.", "AND", "NOT", "NEAR(", "postgres", "postgers", "the", "長い", "straße", "x" * 300))
def test_search_takes_any_query(stocked, query):
    with suppress(MyceliumError):
        found = stocked.search(query)
        assert len(orjson.loads(orjson.dumps(found.as_json()))["results"]) <= 2


@fuzzed(6000)
@given(made_of("2027", "0001", "9999", "-01", "-12-31", "T", "23:59", ":60", ".5", "Z", "+23:59", "W", "7", "d", "y"))
def test_a_time_is_refused_or_can_be_written_and_read_again(typed):
    with suppress(MyceliumError):
        moment = clock.parse_since(typed)
        assert clock.parse_timestamp(clock.timestamp(moment)) == moment


@fuzzed(2000)
@given(st.datetimes(datetime(1971, 1, 1), datetime(2200, 1, 1)), st.integers(-1439, 1439))
def test_a_time_means_the_same_in_any_zone(naive, minutes):
    zoned = naive.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    since_1970 = zoned - datetime(1970, 1, 1, tzinfo=UTC)
    assert clock.parse_since(zoned.isoformat()) == since_1970 // timedelta(microseconds=1) * 1000


@fuzzed(3000)
@given(line_like({"a b": [1, 'q"\\ \n', {"c": 1.5}]}), st.sampled_from([b",", b" ,\r\n"]))
def test_a_payload_keeps_its_value_on_one_line(line, comma):
    with suppress(MyceliumError):
        compacted = payload.compact(typed := line.replace(b",", comma))
        assert (json.loads(compacted), b"\n" in compacted) == (json.loads(typed), False)


@fuzzed(8000)
@given(*[made_of("a", "b", "\r", "\n", "\u0301", "\u1112", "\u1161", "\xa0").map(_valid)] * 3)
def test_an_edit_changes_only_its_match(before, old, after):
    body = before + old + after
    if old and (whole := text.decode(body.encode())):
        with suppress(MyceliumError):
            head, _, tail = editing.replace_once("a.md", body.encode(), old, "<new>").decode().partition("<new>")
            assert (body.startswith(head), body.endswith(tail)) == (True, True)
            gone = body[len(head) : len(body) - len(tail)]
            assert text.fold(gone).lstrip(text.BOM) == text.fold(old).lstrip(text.BOM), whole
