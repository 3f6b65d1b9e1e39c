"""history, log and evolve."""

import json

from tests.support.cli import logged


def actions(result) -> list[str]:
    return [entry.get("via", entry["op"]) for entry in result.json_lines]


def test_history_follows_a_note_through_renames(cli, journal):
    journal.write("a.md", "one\n", rationale="first\nof many")
    journal.write("other.md", "x")
    journal.mv("a.md", "b.md")
    cli.as_agent("bob")("append", "b.md", stdin="two")
    for name in ("a.md", "b.md"):
        assert actions(cli("history", name, "--format", "json")) == ["append", "mv", "write"]
    shown = cli("history", "b.md", "--patch").out
    assert " bob append b.md " in shown
    assert " one\n+two\n" in shown
    assert ": first of many\n" in shown


def test_history_filters_and_says_what_it_left_out(cli, journal):
    journal.write("d/a.md", "x")
    journal.log("turn_start")
    cli.as_agent("bob")("log", "decision")
    expected = {
        (): ["decision", "write"],
        ("--all",): ["decision", "turn_start", "write"],
        ("d",): ["write"],
        ("--agent", "bob"): ["decision"],
        ("--session", "session-1", "--since", "1h"): ["write"],
        ("--op", "turn_start"): ["turn_start"],
        ("--since", "2999-01-01"): [],
    }
    assert {call: actions(cli("history", *call, "--format", "json")) for call in expected} == expected
    assert "left out" in cli("history", "--limit", "1").err
    assert "not a time" in cli("history", "--since", "yesterday-ish", code=2).err


def test_since_last_shows_what_happened_while_away(cli, journal):
    journal.write("old.md", "x")
    cli.as_agent("bob")("write", "news.md", stdin="x")
    back = cli.with_env(MYCELIUM_SESSION_ID="session-2")
    back("log", "session_startup")
    assert [entry["path"] for entry in back("history", "--since", "last", "--format", "json").json_lines] == ["news.md"]


def test_follow_streams_new_entries(cli, journal):
    journal.write("a.md", "x")
    follower = cli.start("history", "--follow", "--format", "json")
    try:
        assert json.loads(follower.stdout.readline())["op"] == "write"
        journal.log("turn_start")
        journal.rm("a.md")
        assert json.loads(follower.stdout.readline())["op"] == "rm"
    finally:
        follower.kill()
        follower.communicate()


def test_a_payload_keeps_its_values(cli, mount):
    cli("log", "measured", "--stdin", stdin='\ufeff{ "big": 123456789012345678901234567890,\r\n "s": "a\\u2028b" }')
    assert logged(mount)[0]["payload"] == {"big": 123456789012345678901234567890, "s": "a\u2028b"}
    assert "123456789012345678901234567890" in cli("history").out
    assert "not valid JSON" in cli("log", "x", "--payload-json", "NaN", code=2).err
    assert "100 levels" in cli("log", "x", "--payload-json", "[" * 101 + "]" * 101, code=65).err


def test_an_entry_replaces_the_last_for_its_target_until_retired(cli):
    first = cli("evolve", "convention", "--target", "d/", "--rationale", "v1").json["id"]
    second = cli("evolve", "convention", "--target", "d/", "--rationale", "v2").json
    assert second["supersedes"] == first
    assert [event["rationale"] for event in cli("evolve", "--active").json_lines] == ["v2"]
    cli("evolve", "--retire", first, "--rationale", "late", code=65)
    cli("evolve", "--retire", second["id"], "--rationale", "done")
    assert cli("evolve", "--active").out == ""
    assert [line.split("\t")[1] for line in cli("evolve", "--list", "--format", "text").lines][-1] == "_retired"


def test_a_custom_kind_needs_a_definition_once(cli):
    assert "--kind-definition" in cli("evolve", "risk", "--rationale", "r", code=65).err
    cli("evolve", "risk", "--rationale", "r", "--kind-definition", "What may go wrong")
    cli("evolve", "risk", "--rationale", "r2")
    assert cli("evolve", "--kinds").json[5:] == [
        {"name": "risk", "definition": "What may go wrong", "source": "agent", "event_count": 2}
    ]
    cli("evolve", "--kinds", "--active", code=2)
    cli("evolve", "lesson", "--rationale", "r", "--format", "json", code=2)
