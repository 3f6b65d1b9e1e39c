"""`search` as a user runs it."""

import os
from pathlib import Path

import pytest

from tests.support.cli import Cli
from tests.support.searching import put


def test_text_and_json(cli: Cli, mount: Path) -> None:
    put(mount, {"db.md": "# Storage\n\nWe chose Postgres.\nIt has JSONB.\n", "old.md": "Postgres was considered once."})
    os.utime(mount / "db.md", (1_700_000_000,) * 2)
    assert cli("search", "why", "choose", "postgres", "--limit", "1").lines == [
        "db.md:3 (2023-11-14)",
        "  We chose Postgres.",
        "  It has JSONB.",
        "(more match; raise --limit or add words)",
    ]
    answer = cli("search", "jsonb", "--format", "json").json
    assert answer["results"][0].pop("score") > 0
    result = {"path": "db.md", "line": 4, "text": "It has JSONB.", "modified": "2023-11-14T22:13:20Z"}
    assert answer == {"results": [result], "truncated": False}


def test_no_match_is_said_and_is_no_failure(cli: Cli) -> None:
    done = cli("search", '"', "--format", "json")
    assert done.json == {"results": [], "truncated": False}
    assert "nothing matches" in done.err


@pytest.mark.parametrize("query", ["--force", "-rf", "->"])
def test_a_query_may_begin_with_a_dash(cli: Cli, mount: Path, query: str) -> None:
    put(mount, {"a.md": "never rm -rf with --force -> ever"})
    assert cli("search", "--", query, "never").lines[0].startswith("a.md:1 ")


@pytest.mark.parametrize(
    ("arguments", "code"),
    [([""], 2), (["x", "--limit", "0"], 2), (["x", "--path", "../up"], 2), (["x", "--path", "gone"], 1)],
)
def test_a_failure_is_not_an_empty_result(cli: Cli, arguments: list[str], code: int) -> None:
    done = cli("search", *arguments, "--format", "json", code=code)
    assert (done.out, done.err.count("\n")) == ("", 1)


def test_odd_names_and_controls_stay_text(cli: Cli, mount: Path) -> None:
    put(mount, {os.fsdecode(b"caf\xe9.md"): "walrus \x1b[2J\nfake.md:1 (2020-01-01)"})
    assert cli("search", "walrus").lines[1:] == ["  walrus \\x1b[2J", "  fake.md:1 (2020-01-01)"]
    assert cli("search", "walrus", "--format", "json").json["results"][0]["path"] == "caf\\xe9.md"
