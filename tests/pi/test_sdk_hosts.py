"""Programs that embed Pi, with the real binary, and the check that their logs can be run through."""

import json
import subprocess
from pathlib import Path
from typing import Any

import pytest

from tests.pi.observing import entries, ops
from tests.support import conformance
from tests.support.cli import logged
from tests.support.docs import example
from tests.support.pi import EXTENSION, NODE, NPM, Sandbox, bash
from tests.support.server import eventually


def node(box: Sandbox, *args: str | Path) -> str:
    done = subprocess.run([NODE, *args], cwd=box.project, env=box.env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    box.settle()
    return done.stdout


def test_two_sessions_at_once_in_a_host_that_never_binds_or_shuts_down(bare: Sandbox) -> None:
    commands = ["echo $MYCELIUM_AGENT_ID | mycelium write me.md", 'test -S "$MYCELIUM_SOCKET" && echo $MYCELIUM_SOCKET']
    plans = [{"options": {"mount": name, "agentId": name}, "commands": commands} for name in ("a", "b")]
    first, second = json.loads(node(bare, EXTENSION / "test" / "careless-host.ts", json.dumps(plans)))

    assert first[1] != second[1]
    sockets = [Path(results[1].strip()) for results in (first, second)]
    assert all(socket.is_absolute() for socket in sockets)
    eventually(lambda: not any(socket.exists() for socket in sockets))
    for name in ("a", "b"):
        journal = bare.project / name
        assert (journal / "me.md").read_text() == f"{name}\n"
        ((agent, _),) = {(entry["agent_id"], entry["session_id"]) for entry in logged(journal)}
        assert agent == name
        assert ops(journal, "turn_end") == ["turn_end"] * 3
        assert conformance.violations(logged(journal)) == []


def test_the_example_runs_on_the_compiled_package(bare: Sandbox) -> None:
    node(bare, NPM, "--prefix", EXTENSION, "--no-update-notifier", "run", "build")
    printed = node(bare, EXTENSION / "examples" / "embed.mjs", "notes")
    journal = bare.project / "notes"
    assert (journal / "customers" / "42.md").read_text() == "Prefers email.\n"
    assert [line.split()[0] for line in printed.splitlines()] == [
        e["op"] for e in conformance.portable(logged(journal))
    ]
    assert "createMyceliumExtension" in (EXTENSION / "lib" / "index.d.ts").read_text()
    assert conformance.main([str(journal)]) == 0

    installed = bare.project / "node_modules"
    installed.mkdir()
    (installed / "pi-mycelium").symlink_to(EXTENSION)
    (installed / "@earendil-works").symlink_to(EXTENSION / "node_modules" / "@earendil-works")
    (bare.project / "host.mjs").write_text(example("embedding.md", "js").replace("/srv/memory/", ""))
    bare.model.load([bash("echo asked | mycelium write a.md"), "done"])
    node(bare, "host.mjs")
    assert entries(bare.project / "support", "write")[-1]["agent_id"] == "support-bot"
    assert (bare.project / "support" / "a.md").read_text() == "asked\n"


def event(op: str = "turn_start", **payload: Any) -> dict[str, Any]:
    head = {"ts": "2027-01-04T10:00:00.000000000Z", "agent_id": "a", "session_id": "s", "op": op}
    return head | {"payload": {"harness": "other", "adapter_version": "1", **payload}}


@pytest.mark.parametrize(
    ("log", "problem"),
    [
        ([], "no portable events"),
        ([event("turn_begin")], "'turn_begin' is not one of"),
        ([event(turnIndex=1)], "turnIndex"),
        ([event(x_output="file contents")], "x_output"),
        ([event("tool_end")], "'tool_name' is a required"),
        ([event(usage={"input": "many"})], "usage.input"),
        ([event(seq=2), event(seq=2)], "seq 2 comes after 2"),
    ],
)
def test_the_conformance_check_names_what_is_wrong(log: list[dict[str, Any]], problem: str) -> None:
    (found,) = conformance.violations(log)
    assert problem in found


def test_the_conformance_check_reads_a_file(tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> None:
    log = [event(seq=5, x_retries=2), {"op": "write"}, event("session_resume", seq=1), event(seq=3)]
    (file := tmp_path / "log.jsonl").write_text("\ufeff" + "\r\n".join(map(json.dumps, log)))
    assert conformance.main([str(file)]) == 0
    file.write_text("{torn")
    assert conformance.main([str(file)]) == 1
    assert capsys.readouterr().out == f"3 events, 0 problems\n{file}:1: not a JSON object\n"
