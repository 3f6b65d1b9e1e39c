"""Which queries find which text."""

import unicodedata
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mycelium import Journal
from mycelium.journal.errors import BadInput, Refused
from tests.support.searching import found, put

OTHER = {"other.md": "Lunch happens around noon.\n今天天气很好\n"}


@pytest.mark.parametrize(
    ("written", "query"),
    [
        ("我们决定使用缓存方案", "缓存"),
        ("我们决定使用缓存方案", "为什么使用缓存"),
        ("使用Redis做缓存", "redis"),
        ("我的猫很可爱", "猫"),
        ("データベースの移行は東京で行う", "東京"),
        ("データベースの移行", "ﾃﾞｰﾀﾍﾞｰｽ"),
        ("猫を飼う", "猫はどこ"),
        ("우리는 캐시를 사용한다", "캐시"),
        (unicodedata.normalize("NFD", "우리는 캐시를 사용한다"), "캐시"),
        ("ฐานข้อมูลของเรา", "ข้อมูล"),
        ("हिन्दी में लिखा", "हिन्दी"),
        ("TODO: fix", "TODO: fix"),
        ("we don’t deploy on Fridays", "don't"),
        ("the entry is src/app.py", "src/app.py"),
        ("the entry is src/app.py", "app"),
        ("run the pre-commit hook", "pre-commit"),
        ("run the pre-commit hook", "precommit"),
        ("written in C++ mostly", "C++"),
        ("salt AND pepper", "AND"),
        ("to be or not to be", "to be or not"),
        ("ask the IT desk", "who is IT"),
        ("Café Zürich", "cafe zurich"),
        ("cafe zurich", "CAFÉ"),
        (unicodedata.normalize("NFD", "résumé"), "résumé"),
        ("Straße", "STRASSE"),
        ("Łódź", "lodz"),
        ("ПРИВЕТ мир", "привет"),
        ("pour l'été", "ete"),
        ("call parseHTTPReply first", "http"),
        ("call parseHTTPReply first", "parsehttpreply"),
        ("call parseHTTPReply first", "parse_http_reply"),
        ("we parse the reply", "parseReply"),
        ("set MAX_RETRY_COUNT", "retry"),
        ("hashed with sha256", "sha"),
        ("a\ttabbed\tline", "tabbed"),
        ("\x1b[1;31merror\x1b[0m", "error"),
        ("deployed yesterday", "deploying"),
        ("she bought it", "buy"),
        ("Maria's laptop", "maria"),
        ("released on 2027-03-09", "march"),
        ("ship it 🚀", "🚀"),
        ("commit 9fceb02d0ae598e95dc970b74767f19372d61af8", "9fceb02d0ae598e95dc970b74767f19372d61af8"),
    ],
)
def test_a_word_is_found_without_a_guess(
    journal: Journal, mount: Path, hints: list[str], written: str, query: str
) -> None:
    put(mount, {"x.md": f"\n{written}\n", **OTHER})
    (result,) = journal.search(query).results
    assert (result.path, result.line, result.text) == ("x.md", 2, unicodedata.normalize("NFC", written))
    assert hints == []


@pytest.mark.parametrize(
    ("written", "query"),
    [
        ("written in C", "C++"),
        ("存在", "缓存"),
        ("needs node20", "node18"),
        ("a redirect", "redis"),
        ("E1234", "E1235"),
    ],
)
def test_a_different_word_is_not_found(journal: Journal, mount: Path, written: str, query: str) -> None:
    put(mount, {"x.md": written})
    assert found(journal, query) == []


@pytest.mark.parametrize("query", ["kubernetes", "rollout", "runbooks", "runbooks/kubernetesRollout.md"])
def test_a_path_counts_as_words_even_of_an_empty_note(journal: Journal, mount: Path, query: str) -> None:
    put(mount, {"runbooks/kubernetesRollout.md": "", **OTHER})
    assert found(journal, query) == ["runbooks/kubernetesRollout.md"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("databse", "database"),
        ("dtaabase", "database"),
        ("deploymnet", "deployment"),
        ("dploymant", "deployment"),
        ("xatabase", "database"),
        ("auth", "authentication"),
        ("lockfile", "lock file"),
        ("sha256", "sha 256"),
    ],
)
def test_an_absent_word_falls_to_a_known_one_and_says_so(
    journal: Journal, mount: Path, hints: list[str], typed: str, meant: str
) -> None:
    put(mount, {"x.md": "The database deployment needs authentication, a lock file and SHA-256.", **OTHER})
    (result,) = journal.search(typed).results
    assert (result.path, result.coverage, result.matched) == ("x.md", 0, 0)
    assert hints == [f"searched {meant!r} for {typed!r}, which no note has"]


def test_a_typo_among_known_words_is_corrected(journal: Journal, mount: Path) -> None:
    put(mount, {"x.md": "backup of the database", "y.md": "backup of photos"})
    assert found(journal, "databse backup") == ["x.md", "y.md"]


def test_a_known_or_distant_word_is_left_alone(journal: Journal, mount: Path, hints: list[str]) -> None:
    put(mount, {"x.md": "stable database", "y.md": "staple"})
    assert found(journal, "staple") == ["y.md"]
    assert found(journal, "dxtxbxse") == []
    assert hints == []


def test_a_deleted_word_is_no_longer_guessed(journal: Journal, mount: Path, hints: list[str]) -> None:
    put(mount, {"x.md": "deployment", "y.md": "deployments"})
    assert found(journal, "deployment")
    (mount / "x.md").unlink()
    assert found(journal, "dxploymxnt") == []
    assert hints == []


@pytest.mark.parametrize(
    "query",
    [
        '"',
        "*",
        "NEAR(a b)",
        "title: x",
        "^x",
        "-x",
        "(",
        "x OR",
        "'; DROP TABLE sources",
        "\0",
        "\udc80",
        "#",
        "²³",
        "x" * 60_000,
    ],
    ids=lambda query: ascii(query[:20]),
)
def test_no_query_is_syntax(journal: Journal, mount: Path, query: str) -> None:
    put(mount, {"note.md": "some walrus"})
    assert found(journal, f"{query} walrus") == ["note.md"]
    assert found(journal, query) == []


@settings(max_examples=80, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from(" \n-_'+#aB1é漢"), max_size=60))
def test_any_text_can_be_a_note_and_finds_itself(journal: Journal, mount: Path, written: str) -> None:
    put(mount, {"note.md": f"walrus {written}"})
    assert found(journal, f"{written} walrus") == ["note.md"]


def test_an_empty_or_oversized_query_is_refused(journal: Journal, mount: Path) -> None:
    put(mount, OTHER)
    with pytest.raises(BadInput, match="query is empty"):
        journal.search("  ")
    with pytest.raises(Refused, match="query exceeds"):
        journal.search("word " * 20_000)
