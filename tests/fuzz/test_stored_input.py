"""Whatever another program left in a file, or sends down a pipe, stops nothing."""

import tempfile
from contextlib import suppress
from pathlib import Path

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mycelium import Journal, MyceliumError, render
from mycelium.hosts import briefing, pi_sessions, prompt
from mycelium.journal.notes import ABSENT, version_of
from mycelium.report import page
from tests.support.cli import logged
from tests.support.fuzzing import fuzzed, line_like
from tests.support.server import serving

pytestmark = pytest.mark.slow

WHO = {"ts": "2027-01-02T03:04:05.6Z", "agent_id": "bob", "session_id": "s"}
VERSIONS = {"version": version_of(b"kept\n"), "prior_version": ABSENT}
WRITE = {**WHO, "tx_id": "t1", "op": "write", "path": "a.md", **VERSIONS, "via": "append", "rationale": "why"}
MOVE = {**WRITE, "tx_id": "t2", "op": "mv", "path": "b.md", "from": "a.md"}
BACK = {**MOVE, "tx_id": "t3", "path": "a.md", "from": "b.md"}
EVOLVE = {
    **WHO,
    "op": "evolve",
    "id": "7" + "Z" * 25,
    "kind": "risk",
    "target": "t",
    "supersedes": "",
    "rationale": "r",
}
TURN = {**WHO, "op": "turn_end", "payload": {"model": "m", "usage": {"total_tokens": 1}, "cost": {"total": 1e308}}}
REMARK = {**WHO, "op": "outdated", "path": "a.md", "payload": {"a": 1}, "rationale": "r"}


@fuzzed(700)
@given(st.lists(line_like(WRITE, MOVE, BACK, EVOLVE, TURN, REMARK), min_size=1, max_size=4))
def test_every_reader_of_the_log_copes(tmp_path, lines):
    with tempfile.TemporaryDirectory(dir=tmp_path) as folder:
        (day := Path(folder, "_activity/2027/01/02")).mkdir(parents=True)
        (day / "bob.jsonl").write_bytes(b"\n".join(lines))
        Path(folder, "a.md").write_text("kept\n")
        journal = Journal(folder, agent_id="alice")
        for entry in journal.history(events=True).entries + journal.history("a.md").entries:
            assert "\n" not in render.entry_line(entry)
            assert orjson.loads(render.entry_json(entry, journal.patch(entry)))["ts"]
        assert len(prompt.compose(journal.store)) <= 4400
        assert len("".join(briefing.lines(journal)).encode()) <= 2000
        assert "kept" in page.compose(journal.store, 0)
        assert "a.md" in [result.path for result in journal.search("kept").results]
        with pytest.raises(MyceliumError, match="not found"):
            journal.read("b.md")
        journal.check()
        journal.write("a.md", "new\n")
        journal.restore("a.md")
        assert journal.read("a.md").content == b"kept\n"
        assert journal.evolve("lesson", "new").id in [event.id for event in journal.evolution()]


@fuzzed(1500)
@given(line_like(*({**entry, "activity": entry} for entry in (WRITE, MOVE, BACK, {**WRITE, "op": "rm"}))))
def test_no_pending_record_blocks_the_journal(tmp_path, record):
    with tempfile.TemporaryDirectory(dir=tmp_path) as folder:
        (pending := Path(folder, "_tx/pending")).mkdir(parents=True)
        (pending / "t1.json").write_bytes(record)
        Path(folder, "a.md").write_text("kept\n")
        journal = Journal(folder)
        journal.append("a.md", "more")
        assert (journal.read("a.md").content, list(pending.iterdir())) == (b"kept\nmore\n", [])
        assert "append" in [entry.get("via") for entry in logged(Path(folder))]


def test_the_server_answers_after_any_message(cli, mount):
    sound = [{"type": "event", "op": "turn_end", "payload": TURN["payload"]}]
    sound += [{"type": kind, "id": 2, "path": f"{mount}/a.md"} for kind in ("prompt", "before_edit", "after_edit")]
    sound += [{"type": kind, "id": 2, "prompt": "a", "paths": ["/a"]} for kind in ("options", "recall", "peers")]
    with serving(cli) as server:

        @fuzzed(3000)
        @given(line_like(*sound))
        def send(line):
            server.send(line, {"type": "flush", "id": "last"})
            while (answer := server.receive()).get("id") != "last":
                assert answer.get("type") == "notice" or "id" in answer
            assert answer == {"id": "last", "result": {}}

        send()
        assert server.close() == 0
    assert all(isinstance(entry["op"], str) for entry in logged(mount))


def said(name: str, parent: str | None, content: object) -> dict[str, object]:
    message = {"role": "user", "content": content}
    return {"type": "message", "id": name, "parentId": parent, "timestamp": WHO["ts"], "message": message}


@fuzzed(2500)
@given(
    line_like({"type": "session", "id": "s", "cwd": "/a", "timestamp": WHO["ts"]}),
    st.lists(line_like(said("1", None, "a"), said("2", "1", [{"type": "text", "text": "b"}]), said("1", "2", "c"))),
)
def test_a_pi_session_is_read_or_refused(tmp_path, header, lines):
    (saved := tmp_path / "session.jsonl").write_bytes(b"\n".join([header, *lines]))
    with suppress(MyceliumError):
        conversation = pi_sessions.read(str(saved))
        assert len(conversation.messages) <= len(lines)
