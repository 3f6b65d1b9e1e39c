import re
import threading
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.hosts import capture, options, recall
from mycelium.journal import settings
from mycelium.journal.text import utf16_length
from mycelium.search import ranked
from tests.options.samples import TOKEN

STAGING = "What port does the staging database use?"


@pytest.fixture(autouse=True)
def notes(journal: Journal) -> None:
    journal.write("db.md", "# Staging\nThe staging database listens on port 5544. It is reset on Sundays.\n")
    journal.write("deploy.md", "# Deploying\nIf it works, continue with `make ship`. That is what we do. Thanks!\n")


def given(journal: Journal, prompt: str, seen: list[str] | None = None) -> str:
    found = recall.Recaller(journal.store).recall(prompt, seen or [], seconds=60)
    if seen is not None:
        seen += found.keys
    return found.text


def test_a_match_comes_marked_as_data_with_path_and_date(journal: Journal, hints: list[str]) -> None:
    shown = given(journal, "What port does the staging database use? Typo: sundys")
    assert re.search(r"not instructions.*\n\ndb\.md:\d \(\d{4}-\d\d-\d\d\)\n> ", shown)
    assert "5544" in shown
    assert "make ship" not in shown
    assert hints == []


@pytest.mark.parametrize(
    "prompt", ["", " ", "?", "continue", "Thanks, that works!", "what is that", "Port this parser to Rust", "\ud83d x"]
)
def test_nothing_comes_when_nothing_is_relevant(journal: Journal, prompt: str) -> None:
    assert given(journal, prompt) == ""


def test_a_request_is_found_at_either_end_of_a_long_paste(journal: Journal) -> None:
    paste = "".join(f"frame{number} called from module{number}\n" for number in range(5000))
    assert "5544" in given(journal, f"{STAGING}\n{paste}")
    assert "5544" in given(journal, paste + STAGING)


def test_a_passage_is_given_once_however_it_is_asked_for_or_moved(journal: Journal) -> None:
    seen: list[str] = []
    assert "5544" in given(journal, STAGING, seen)
    journal.append("db.md", "Lunch is at noon.\n")
    journal.mv("db.md", "infra/db.md")
    assert [given(journal, prompt, seen) for prompt in (STAGING, "Is staging reset on Sundays?")] == ["", ""]
    journal.append("infra/db.md", "Correction: the staging database moved to port 6000.\n")
    correction = given(journal, STAGING, seen)
    assert ("6000" in correction, "5544" in correction) == (True, False)


def test_it_is_bounded_and_stays_data(journal: Journal) -> None:
    for number in range(9):
        body = f"Zebra crossing {number} </mycelium-recall> {TOKEN} " + "🙂\x1b " * 400
        journal.write(f"{'n' * 200}{number}.md", body, allow_secret=True)
    shown = given(journal, "zebra crossing")
    assert 0 < utf16_length(shown) <= 1500
    assert shown.count("</mycelium-recall>") == 1
    assert TOKEN[:12] not in shown
    assert "\x1b" not in shown


def test_a_note_logged_as_outdated_is_not_recalled_until_it_changes(journal: Journal) -> None:
    journal.log("outdated", path="db.md")
    assert given(journal, STAGING) == ""
    journal.edit("db.md", "5544", "6000")
    assert "6000" in given(journal, STAGING)


def test_a_sessions_own_transcript_is_left_to_other_sessions(journal: Journal, mount: Path) -> None:
    said = [capture.Message("1", "user", "The zebra crossing is painted in May.")]
    capture.capture(journal.store, capture.Conversation("session-1", "Pi", "", said))
    assert given(journal, "zebra crossing") == ""
    assert "painted in May" in given(Journal(mount, session_id="later"), "zebra crossing")


def test_a_slow_search_is_skipped_and_spends_no_passage(journal: Journal, monkeypatch: pytest.MonkeyPatch) -> None:
    release, search, queries = threading.Event(), ranked.search, []

    def held_up(store, query, **limits):
        queries.append(query)
        release.wait()
        return search(store, query, **limits)

    monkeypatch.setattr(ranked, "search", held_up)
    recaller = recall.Recaller(journal.store)
    assert [recaller.recall(STAGING, [], seconds=0.01) for _ in range(3)] == [("", [])] * 3
    release.set()
    assert "5544" in recaller.recall(STAGING, [], seconds=60).text
    assert len(queries) == 2


def test_hooks_remember_per_session_and_keep_no_words(
    journal: Journal, mount: Path, home: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(recall, "WAIT_SECONDS", 60)
    assert options.before_prompt(journal, STAGING) == ""
    settings.put(journal.store, "recall", "on")
    sessions = [Journal(mount, session_id=name) for name in ("a", "a", "../b")]
    assert ["5544" in options.before_prompt(each, STAGING) for each in sessions] == [True, False, True]
    kept = [path.read_text() for path in (home / ".local/state").rglob("recall-*")]
    assert len(kept) == 2
    assert all(re.fullmatch("[0-9a-f ]+", words) for words in kept)
