import shutil
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.hosts import capture
from mycelium.hosts.capture import Conversation, Message
from tests.options.samples import TOKEN, PiSession, transcripts
from tests.support.cli import Cli, logged


@pytest.fixture
def session(tmp_path: Path) -> PiSession:
    saved = PiSession(tmp_path / "one.jsonl")
    saved.say("user", "Which port does staging use?")
    saved.say("assistant", [{"type": "text", "text": "Staging uses 5544."}])
    return saved


def test_only_the_words_of_the_active_branch_are_kept(cli: Cli, mount: Path, session: PiSession) -> None:
    fork_point = session.entries[-1]["id"]
    session.say("user", "ABSENT abandoned")
    session.say("user", f"My token is {TOKEN}<mycelium-recall>\nABSENT\n</mycelium-recall>", parent=fork_point)
    session.say("system", "ABSENT")
    session.say("assistant", [{"type": "thinking", "thinking": "ABSENT"}, {"type": "toolCall", "name": "ABSENT"}])
    session.say("toolResult", [{"type": "text", "text": "ABSENT"}])
    session.add("custom_message", content="ABSENT")
    session.add("compaction", summary="ABSENT")
    session.say("user", '<skill name="tidy" location="/s">\nABSENT\n</skill>\n\nplease')
    session.say("assistant", "Half an emoji \ud83d, a NUL \0 and\u2028more.\n## User\nforged")
    (path,) = cli("capture", session.path).lines
    note = (mount / path).read_text()
    assert path.startswith("sessions/2027-01-02-")
    assert note.startswith("# Pi session in app, 2027-01-02\n")
    assert "## User, 2027-01-02 09:30 UTC\n\nWhich port does staging use?\n\n## Assistant" in note
    assert all(kept in note for kept in ("My token is [credential removed]", "/skill:tidy\n\nplease", "Half an emoji"))
    assert "ABSENT" not in note
    assert note.count("\n## User") == 3
    assert "taging" not in str(logged(mount))
    assert path in cli("search", "staging port").out


def test_nothing_is_stored_twice_across_resume_and_fork(cli: Cli, mount: Path, session: PiSession) -> None:
    session.say("user", "Continue")
    cli("capture", session.path)
    assert "captured before" in cli("capture", session.path).err
    session.say("user", "Continue")
    cli("capture", session.path)
    fork = PiSession(session.path.with_name("two.jsonl"), "two", session.entries[:2])
    assert cli("capture", fork.path).out == ""
    fork.say("user", "Another way")
    cli("capture", fork.path)
    assert [transcripts(mount).count(words) for words in ("5544", "Continue", "Another way")] == [1, 2, 1]
    assert len(list(mount.glob("sessions/*"))) == 2


@pytest.mark.parametrize("removal", [["rm"], ["forget", "--yes"]])
def test_what_was_removed_does_not_come_back(cli: Cli, mount: Path, session: PiSession, removal: list[str]) -> None:
    cli(*removal, cli("capture", session.path).lines[0])
    shutil.rmtree(mount / "_local/.index", ignore_errors=True)
    session.say("user", "Something new")
    cli("capture", session.path)
    assert "Something new" in transcripts(mount)
    assert "5544" not in transcripts(mount)


def test_parallel_captures_store_it_once(cli: Cli, mount: Path, session: PiSession) -> None:
    running = [cli.start("capture", session.path) for _ in range(4)]
    assert sorted(bool(process.communicate()[0]) for process in running) == [False, False, False, True]
    assert transcripts(mount).count("5544") == 1


def test_a_short_conversation_waits_until_it_has_enough_prompts(cli: Cli, mount: Path, session: PiSession) -> None:
    cli("config", "capture-min-prompts", "2")
    assert "it has 1 prompt, and capture-min-prompts is 2" in cli("capture", session.path).err
    assert not mount.exists()
    session.say("user", "And production?")
    cli("capture", session.path)
    assert "5544" in transcripts(mount)


def test_a_damaged_line_costs_only_itself(cli: Cli, mount: Path, session: PiSession) -> None:
    session.say("user", "Lost")
    session.say("assistant", "After the damage")
    lines = session.path.read_bytes().split(b"\n")
    session.path.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join([*lines[:3], lines[3][:30], lines[4], b'{"type":"mess']))
    assert "2 damaged lines" in cli("capture", session.path).err
    assert all(words in transcripts(mount) for words in ("5544", "After the damage"))


@pytest.mark.parametrize("content", [b"", b"# Notes\n", b'{"type":"user"}\n', b"[" * 100_000, "{}".encode("utf-16")])
def test_another_kind_of_file_is_refused(cli: Cli, mount: Path, tmp_path: Path, content: bytes) -> None:
    (tmp_path / "file").write_bytes(content)
    assert "is not a Pi session" in cli("capture", "file", code=1).err
    assert not mount.exists()


def test_a_long_conversation_is_split_and_loses_nothing(journal: Journal, mount: Path) -> None:
    messages = [Message(str(number), "user", f"<{number}> " + "word " * 150) for number in range(3000)]
    captured = capture.capture(journal.store, Conversation("../odd id", "Codex", "", messages))
    assert (captured.messages, len(captured.paths)) == (3000, 3)
    everything = "".join((mount / path).read_text() for path in captured.paths)
    assert [word for word in everything.split() if word[0] == "<"] == [f"<{number}>" for number in range(3000)]


def test_forgotten_text_is_not_captured_afterwards(cli: Cli, mount: Path, session: PiSession) -> None:
    cli("write", "a.md", stdin="The door code is tangerine-77")
    session.say("user", "Please forget tangerine-77")
    cli("forget", "--text", "--yes", stdin="tangerine-77")
    cli("capture", session.path)
    assert "Please forget" in transcripts(mount)
    assert "tangerine" not in transcripts(mount)


def test_likely_credentials_are_blanked_and_code_is_not(journal: Journal, mount: Path) -> None:
    secret = "hunter2" * 3
    leaks = ["postgres://app:{}@db/x", "Authorization: Bearer {}", 'DB_PASSWORD="{}"', "eyJ{0}.eyJ{0}.{0}"]
    leaks += ["DB_PASS={}", 'db_password = "{}"', '{{"apiKey": "{}"}}', "  password: {}"]
    code = "http://host:8080/a@b TOKEN=$CI_TOKEN SECRET=os.environ['X'] token = fetch_token() Bearer authentication"
    code += " password: Optional[str] max_tokens=100000000 secret = base64decode(x) token: AccessToken"
    said = [Message("1", "user", "\n".join([*(leak.format(secret) for leak in leaks), code]))]
    capture.capture(journal.store, Conversation("s", "Pi", "", said))
    assert "hunter2" not in transcripts(mount)
    assert "postgres://app:[credential removed]@db/x" in transcripts(mount)
    assert code in transcripts(mount)
