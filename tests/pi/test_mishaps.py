"""No failure of ours stops Pi, and no end of Pi's loses events or leaves a process."""

import os
import signal
from pathlib import Path

import pytest

from tests.pi.observing import entries, ops, server_of
from tests.support.cli import ROOT, logged
from tests.support.conformance import violations
from tests.support.pi import Sandbox, bash
from tests.support.server import eventually, is_gone


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"MYCELIUM_BIN": "/nonexistent/mycelium"}, "/nonexistent/mycelium is not an executable file"),
        ({"MYCELIUM_BIN": str(ROOT / "stub/mycelium"), "MYCELIUM_STUB_VERSION": "0.5.0"}, "0.5.0, which does not fit"),
        ({"MYCELIUM_AGENT_ID": "no/slashes"}, "invalid agent id"),
    ],
)
def test_without_memory_the_session_goes_on(box: Sandbox, variables: dict[str, str], cause: str) -> None:
    run = box.run([bash("echo fine")], env=variables)
    assert (run.returncode, run.tool_results[0].text) == (0, "fine\n")
    assert "UNAVAILABLE" in run.section()
    assert len(run.section()) < 500
    assert cause in run.section()
    assert cause in run.stderr


def test_a_server_that_never_answers_does_not_keep_pi_from_exiting(box: Sandbox) -> None:
    (mute := box.root / "mute").write_text("#!/bin/sh\nwhile [ ! -e released ]; do sleep 0.2; done\n")
    mute.chmod(0o755)
    try:
        run = box.run([bash("echo fine")], env={"MYCELIUM_BIN": str(mute)}, timeout=60, settle=False)
    finally:
        (box.project / "released").touch()
    assert (run.returncode, run.tool_results[0].text) == (0, "fine\n")
    assert "Run `mycelium prompt`" in run.section()


def test_a_missing_binary_is_picked_up_by_reload(box: Sandbox) -> None:
    link = box.root / "mycelium"
    with box.rpc(["sorry", bash("mycelium ls")], env={"MYCELIUM_BIN": str(link)}) as pi:
        pi.prompt()
        assert "not an executable file" in pi.command("/mycelium")
        link.symlink_to(ROOT / "dist" / "mycelium")
        pi.command("/mycelium reload")
        pi.prompt()
    assert ["UNAVAILABLE" in pi.section(index) for index in range(3)] == [True, False, False]
    assert pi.tool_results[0].text == "MYCELIUM_MEMORY.md\n"


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda s: s.name)
def test_events_already_sent_outlive_pi(box: Sandbox, death: signal.Signals) -> None:
    with box.rpc([bash("echo $MYCELIUM_SOCKET"), "done", bash("true"), bash("true")]) as pi:
        pi.prompt()
        server = server_of(pi)
        ours = [server, *server.children(recursive=True)]
        # With the server stopped, the second prompt's events are still in the pipe when Pi dies.
        server.suspend()
        try:
            pi.prompt()
            os.killpg(pi.process.pid, death)
            pi.process.wait(60)
        finally:
            server.resume()
    eventually(lambda: all(map(is_gone, ours)))
    assert ops(box.global_journal, "turn_end") == ["turn_end"] * 5
    assert not Path(pi.tool_results[0].text.strip()).parent.exists()


def test_a_dead_server_is_restarted_on_the_same_journal(box: Sandbox) -> None:
    script = [bash("mycelium init"), "done", bash("echo after | mycelium write a.md"), "done"]
    with box.rpc([*script, bash('test -S "$MYCELIUM_SOCKET"')]) as pi:
        pi.prompt()
        pi.command("/mycelium history")
        first = server_of(pi)
        ours = [first, *first.children(recursive=True)]
        first.kill()
        eventually(lambda: not first.is_running() and all(map(is_gone, ours)))
        pi.prompt()
        pi.command("/mycelium history")
        pi.prompt()
        assert server_of(pi).pid != first.pid

    assert [result.exit_code for result in pi.tool_results] == [0, 0, 0]
    assert (box.global_journal / "a.md").read_text() == "after\n"
    assert len({pi.section(index) for index in range(len(pi.requests))}) == 1
    numbers = [entry["payload"]["seq"] for entry in entries(box.global_journal, "") if "payload" in entry]
    assert numbers == list(range(1, 27))
    assert violations(logged(box.global_journal)) == []


def test_memory_outlasts_the_working_folder(box: Sandbox) -> None:
    with box.rpc([bash('echo kept | mycelium write a.md; rmdir "$PWD"')]) as pi:
        pi.prompt()
        assert "a.md" in pi.command("/mycelium history")
        assert f"{box.project} is gone" in pi.command("/mycelium reload")


def test_a_pi_that_claude_code_started_has_its_own_name(box: Sandbox) -> None:
    run = box.run([bash("echo $MYCELIUM_AGENT_ID")], env={"CLAUDECODE": "1", "MYCELIUM_AGENT_ID": "claude-code"})
    assert run.tool_results[0].text == "pi-agent\n"
