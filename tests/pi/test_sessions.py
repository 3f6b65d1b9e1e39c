"""The main job: memory that lasts from one Pi session to the next."""

import json

from mycelium import Journal, __version__
from tests.pi.observing import entries, ops
from tests.support.cli import logged
from tests.support.conformance import violations
from tests.support.pi import CONTEXT_WINDOW, Reply, Sandbox, bash

LESSON = bash("mycelium evolve lesson --rationale 'Migrate before deploying'")


def test_a_later_session_reads_what_an_earlier_one_wrote(box: Sandbox) -> None:
    write = bash("mycelium write db.md --rationale chosen <<'EOF'\nWe use Postgres.\nEOF")
    first = box.run([write, LESSON, "saved", bash("mycelium read absent.md")], prompts=["private words", "more"])
    second = box.run([bash("mycelium read db.md"), bash('test -S "$MYCELIUM_SOCKET" && echo $MYCELIUM_MOUNT')])

    assert (first.returncode, first.stderr, second.stderr) == (0, "", "")
    assert [result.text for result in second.tool_results] == ["We use Postgres.\n", f"{box.global_journal}\n"]
    assert [tool["function"]["name"] for tool in first.requests[0]["tools"]] == ["read", "bash", "edit", "write"]
    assert [message["role"] for message in second.requests[0]["messages"][1:]] == ["user"]
    assert len({first.system_prompt(index) for index in range(len(first.requests))}) == 1
    assert len(f"<mycelium>\n{first.section()}\n</mycelium>") <= 2400
    assert "Migrate before deploying" in second.section()
    assert "Postgres" not in second.system_prompt()

    log = logged(box.global_journal)
    assert violations(log) == []
    assert [entry["path"] for entry in log if entry["op"] == "write"] == ["MYCELIUM_MEMORY.md", "db.md"]
    ids = [json.loads(file.read_text().split("\n")[0])["id"] for file in box.session_files()]
    assert {(entry["agent_id"], entry["session_id"]) for entry in log} == {("pi-agent", ident) for ident in ids}
    assert ops(box.global_journal, "session_") == ["session_startup", "session_shutdown"] * 2
    ends = [entry["payload"] for entry in entries(box.global_journal, "tool_end")]
    assert [(end["exit_code"], end["is_error"]) for end in ends[:3]] == [(0, False), (0, False), (1, True)]
    assert (ends[3]["output_chars"], ends[3]["adapter_version"]) == (len("We use Postgres.\n"), __version__)
    assert "private words" not in json.dumps(log)
    assert "Postgres" not in json.dumps(log)


def test_resume_and_fork_at_launch(box: Sandbox) -> None:
    first = box.run([LESSON])
    resumed = box.run(args=["--continue"])
    forked = box.run(args=["--fork", box.session_files()[0]])
    box.run(args=["--session", box.session_files()[1]])

    starts = [entry for entry in entries(box.global_journal, "session_") if entry["op"] != "session_shutdown"]
    assert [entry["op"] for entry in starts] == ["session_startup", "session_resume", "session_fork", "session_resume"]
    ids = [entry["session_id"] for entry in starts]
    assert ids[0] == ids[1] != ids[2] == ids[3]
    assert resumed.system_prompt() == first.system_prompt()
    assert ids[2] in forked.section()
    assert "Migrate before deploying" in forked.section()


def test_a_session_resumed_on_another_journal_gets_that_journals_prompt(box: Sandbox) -> None:
    box.run()
    other = Journal(box.root / "other")
    other.evolve("lesson", rationale="From the other journal")
    assert "From the other journal" in box.run(args=["-c"], env={"MYCELIUM_MOUNT": other.path}).section()


def test_new_resume_and_fork_in_one_process(box: Sandbox) -> None:
    with box.rpc([bash("mycelium log seen"), "done"] * 4) as pi:
        ids = []
        for change in ("get_state", "new_session", "switch_session", "clone"):
            fields = {"sessionPath": str(box.session_files()[0])} if change == "switch_session" else {}
            assert pi.send(change, **fields)["success"]
            pi.prompt()
            ids.append(pi.send("get_state")["data"]["sessionId"])

    assert [entry["session_id"] for entry in entries(box.global_journal, "seen")] == ids
    assert len(set(ids)) == 3
    assert ops(box.global_journal, "session_")[::2] == [
        f"session_{why}" for why in ("startup", "new", "resume", "fork")
    ]
    reasons = [entry["payload"]["reason"] for entry in entries(box.global_journal, "session_shutdown")]
    assert reasons == ["new", "resume", "fork", "quit"]
    assert violations(logged(box.global_journal)) == []


def test_the_prompt_keeps_its_bytes_through_compaction_and_reload(box: Sandbox) -> None:
    reloader = box.root / "reloader.js"
    reloader.write_text("export default (pi) => pi.registerCommand('again', { handler: (_, ctx) => ctx.reload() })")
    nearly_full = Reply("full", prompt_tokens=CONTEXT_WINDOW - 100)
    with box.rpc([LESSON, "saved", nearly_full, "ok", bash("mycelium ls")], args=["-e", reloader]) as pi:
        pi.prompt()
        assert pi.send("compact")["success"]
        pi.prompt()
        pi.prompt()
        pi.command("/again")
        pi.prompt()
        same = {pi.section(index) for index, request in enumerate(pi.requests) if request.get("tools")}
        assert "reloaded" in pi.command("/mycelium reload")
        pi.prompt()

    assert len(same) == 1
    assert "Migrate before deploying" not in same.pop()
    assert "Migrate before deploying" in pi.section(-1)
    assert pi.tool_results[-1].text == "MYCELIUM_MEMORY.md\n"
    compactions = entries(box.global_journal, "compaction")
    assert [entry["payload"]["reason"] for entry in compactions] == ["manual", "threshold"]
    assert ops(box.global_journal, "session_reload") == ["session_reload"] * 2
    assert violations(logged(box.global_journal)) == []
