"""Which results come first, and what they show."""

import json
import os
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.journal.errors import BadInput, NotFound
from tests.support.searching import found, put

FILLER = "Nothing of note happens on this ordinary line of filler text.\n"


def test_words_in_one_passage_beat_scattered_ones(journal: Journal, mount: Path) -> None:
    put(mount, {"near.md": f"{FILLER * 20}cache eviction\n{FILLER * 20}", "far.md": f"cache\n{FILLER * 40}eviction\n"})
    assert found(journal, "cache eviction") == ["near.md", "far.md"]


def test_a_title_beats_a_mention(journal: Journal, mount: Path) -> None:
    put(mount, {"titled.md": "# Backups\n\nNightly.\n", "mention.md": "# Chores\n\nBackups.\n"})
    assert found(journal, "backups") == ["titled.md", "mention.md"]


def test_the_word_itself_beats_one_that_begins_alike(journal: Journal, mount: Path) -> None:
    put(mount, {"a.md": "the configuration", "b.md": "the config"})
    assert found(journal, "config") == ["b.md", "a.md"]
    assert found(journal, "configuration") == ["a.md", "b.md"]


def test_of_equal_notes_the_newer_is_first(journal: Journal, mount: Path) -> None:
    put(mount, {"one.md": "walrus", "two.md": "walrus"})
    os.utime(mount / "one.md", (1e9, 1e9))
    assert found(journal, "walrus") == ["two.md", "one.md"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("before", [0, 7, 3000])
def test_the_line_and_text_are_the_passages(journal: Journal, mount: Path, ending: str, before: int) -> None:
    body = f"\ufeff{FILLER * before}The port is\n5433 on staging.\n\n## Other\n{FILLER * 500}The port.\n"
    put(mount, {"db.md": body.replace("\n", ending)})
    (result,) = journal.search("staging port").results
    assert (result.line, result.text) == (before + 1, "The port is\n5433 on staging.")


@pytest.mark.parametrize("padding", ["lorem ipsum ", "天气很好", "x,", "é"])
def test_a_match_deep_in_one_long_line_is_shown(journal: Journal, mount: Path, padding: str) -> None:
    put(mount, {"long.md": f"{padding * 9000},walrus,{padding * 9000}"})
    (result,) = journal.search("walrus").results
    assert result.line == 1
    assert "walrus" in result.text
    assert len(result.text.encode()) < 500


def test_a_wrapped_sentence_is_shown_from_its_start(journal: Journal, mount: Path) -> None:
    put(mount, {"a.md": "That is all there is to say about the rest of it. We must never\nrestart the broker.\n"})
    assert journal.search("broker").results[0].text == "…We must never\nrestart the broker."


@pytest.mark.parametrize("sentence", ["The walrus dives for clams in cold water. ", "walrus 在冷水中潜水寻找蛤蜊。"])
def test_five_results_fit_the_budget(journal: Journal, mount: Path, sentence: str) -> None:
    put(mount, {f"notes/animals/walrus-{number}.md": sentence * 100 for number in range(9)})
    results = journal.search("walrus")
    assert (len(results.results), results.truncated) == (5, True)
    assert len(json.dumps(results.as_json(), ensure_ascii=False, separators=(",", ":")).encode()) < 1600
    assert not journal.search("walrus", limit=9).truncated
    assert len(journal.search("walrus", limit=10**30).results) == 9


def test_path_and_since_narrow_before_the_limit(journal: Journal, mount: Path) -> None:
    put(mount, {f"notes/{number}.md": "walrus walrus" for number in range(60)})
    put(mount, {"note/far.md": f"{FILLER * 9} walrus"})
    for note in (mount / "notes").iterdir():
        os.utime(note, (1e9, 1e9))
    for narrowing in ({"path": "note"}, {"path": "./note/"}, {"path": "note/far.md"}, {"since": "1d"}):
        assert found(journal, "walrus", **narrowing) == ["note/far.md"]
    with pytest.raises(NotFound):
        journal.search("walrus", path="nowhere")
    with pytest.raises(BadInput):
        journal.search("walrus", since="lately")


def test_coverage_tells_a_real_match_from_the_best_of_a_bad_lot(journal: Journal, mount: Path) -> None:
    put(mount, {"db.md": "We chose Postgres for billing.", "lunch.md": "Soup."})
    (real,) = journal.search("why postgres for the billing?").results
    (poor,) = journal.search("write a limerick about billing penguins").results
    assert (real.coverage, real.matched) == (pytest.approx(1), 2)
    assert poor.coverage < 0.2
    assert poor.matched == 1


def test_only_active_evolve_entries_are_found(journal: Journal, mount: Path) -> None:
    journal.write("a.md", "unrelated")
    journal.evolve("convention", "Indent with tabs", target="style")
    assert len(found(journal, "tabs")) == 1
    latest = journal.evolve("convention", "Indent with spaces", target="style")
    (result,) = journal.search("indent").results
    assert result.text == "convention style: Indent with spaces"
    assert json.loads((mount / result.path).read_text().split("\n")[result.line - 1])["id"] == latest.id
    assert found(journal, "indent", path="_activity") == [result.path]
    assert found(journal, "indent", path="a.md") == []
    journal.retire(latest.id, "no longer")
    assert found(journal, "indent") == []


def test_transcripts_do_not_crowd_out_notes(journal: Journal, mount: Path) -> None:
    put(mount, {f"sessions/{number}.md": "We talked about the deploy key. " * 9 for number in range(120)})
    put(mount, {"keys.md": f"{FILLER * 30}The deploy job reads its key from the vault.", "ci.md": "Deploy on merge."})
    results = found(journal, "deploy key")
    assert results[0] == "keys.md"
    assert "ci.md" in results


def test_a_transcript_that_alone_has_the_answer_is_first(journal: Journal, mount: Path) -> None:
    put(mount, {"sessions/1.md": "The flaky test is in the billing suite.", "tests.md": "Run each test.", "x.md": ""})
    assert found(journal, "flaky billing test") == ["sessions/1.md", "tests.md"]
