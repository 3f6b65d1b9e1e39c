"""The session server's protocol, and how it ends."""

import fcntl
import os
import signal
from pathlib import Path

import pytest

from tests.support.cli import logged
from tests.support.server import eventually, is_gone, serving


def event(number: int) -> dict:
    return {"type": "event", "op": "turn_start", "payload": {"seq": number}}


def sequence(mount: Path) -> list[int]:
    return [entry["payload"]["seq"] for entry in logged(mount) if entry["op"] == "turn_start"]


def test_it_seeds_a_new_journal_once_and_gives_the_prompt(cli, mount):
    with serving(cli) as server:
        assert (server.ready["journal"], server.ready["scope"]) == (str(mount), "mount")
        assert os.listdir(server.ready["bin"]) == ["mycelium"]
        assert server.ask("prompt")["result"]["text"] + "\n" == cli("prompt").out
    cli("rm", "MYCELIUM_MEMORY.md")
    with serving(cli):
        assert [entry["op"] for entry in logged(mount)] == ["write", "rm"]


def test_bad_messages_cost_nothing_else(cli, mount):
    with serving(cli) as server:
        server.send(event(1), b"{", b"[]", b"\xff", {"type": "event", "op": "rm"}, {"type": ["x"]}, event(2))
        assert "unknown message type" in server.ask("nonsense")["error"]
        assert "absolute" in server.ask("before_edit", path=7)["error"]
        assert server.ask("flush") == {"id": 1, "result": {}}
        assert (len(server.notices), sequence(mount)) == (5, [1, 2])


def test_a_held_lock_delays_events_but_no_answer(cli, mount):
    with serving(cli) as server:
        with open(mount / "_lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            server.send(event(1))
            assert "result" in server.ask("prompt")
            assert "busy" in server.ask("flush")["error"]
        server.ask("flush")
        assert sequence(mount) == [1]


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_however_it_ends_nothing_remains(cli, mount, ending):
    with serving(cli, start_new_session=True) as server:
        family = server.family()
        server.send(*map(event, range(500)))
        if ending:
            os.killpg(server.process.pid, ending)
    eventually(lambda: all(map(is_gone, family)))
    assert not Path(server.ready["socket"]).parent.exists()
    assert ending == signal.SIGKILL or sequence(mount) == list(range(500))


def test_a_hosts_own_edit_is_logged_under_the_agents_name(cli, mount, tmp_path):
    with serving(cli) as server:
        note = str(mount / "a.md")
        assert server.ask("before_edit", path=note)["result"] == {"block": None, "note": True}
        Path(note).write_text("by the host's tool")
        server.ask("after_edit", path=note)
        assert (logged(mount)[-1]["agent_id"], logged(mount)[-1]["path"]) == ("alice", "a.md")
        (tmp_path / "link").symlink_to(mount / "_activity")
        assert "reserved" in server.ask("before_edit", path=str(tmp_path / "link/x"))["result"]["block"]
        assert server.ask("before_edit", path=f"{mount}-other/_x")["result"] == {"block": None, "note": False}


def test_a_bad_identity_is_reported_on_the_first_line(cli):
    with serving(cli.with_env(MYCELIUM_AGENT_ID="a b")) as server:
        assert (server.ready["type"], server.close()) == ("error", 1)
        assert "invalid agent id" in server.ready["message"]
