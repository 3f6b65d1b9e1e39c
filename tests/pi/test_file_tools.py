"""Pi's own `write` and `edit` in the journal."""

from mycelium import Journal
from tests.support.cli import BINARY, logged
from tests.support.pi import Sandbox, bash, call


def test_a_note_is_saved_and_logged_under_the_agents_name(box: Sandbox) -> None:
    note = str(box.global_journal / "db.md")
    box.run(
        [
            bash('echo "by hand" > "$MYCELIUM_MOUNT/db.md"'),
            call("write", path=note, content="one\ntwo\n"),
            call("edit", path=note.replace(str(box.home), "~"), edits=[{"oldText": "one", "newText": "1"}]),
            call("edit", path=note, edits=[{"oldText": "absent", "newText": "x"}]),
            call("write", path="code.py", content="not a note"),
        ]
    )
    changes = [entry for entry in logged(box.global_journal) if entry.get("path") == "db.md"]
    journal = Journal(box.global_journal)
    kept = [(entry["agent_id"], journal.read("db.md", version=entry["version"]).content) for entry in changes]
    assert kept == [("external", b"by hand\n"), ("pi-agent", b"one\ntwo\n"), ("pi-agent", b"1\ntwo\n")]
    assert (box.project / "code.py").read_text() == "not a note"


def test_edits_of_one_note_in_one_batch_are_all_the_agents(box: Sandbox) -> None:
    note = box.global_journal / "list.md"
    edits = [call("edit", path=str(note), edits=[{"oldText": word, "newText": word.upper()}]) for word in "abc"]
    box.run([call("write", path=str(note), content="a b c"), edits])
    changes = [entry for entry in logged(box.global_journal) if entry.get("path") == "list.md"]
    assert {entry["agent_id"] for entry in changes} == {"pi-agent"}
    assert Journal(box.global_journal).read("list.md", version=changes[-1]["version"]).content == b"A B C"


def test_a_reserved_path_is_blocked_with_the_reason(box: Sandbox) -> None:
    (box.project / "link").symlink_to(box.global_journal)
    paths = [f"{box.global_journal}/_activity/x.jsonl", "link/_new.md", (box.global_journal / "_lock").as_uri()]
    run = box.run([*(call("write", path=path, content="x") for path in paths), call("write", path="_ok", content="x")])
    assert [result.is_error for result in run.tool_results] == [True, True, True, False]
    assert all("reserved" in result.text for result in run.tool_results[:3])
    assert not (box.global_journal / "_new.md").exists()
    assert not (box.global_journal / "_activity" / "x.jsonl").exists()


def test_the_journal_is_guarded_while_the_server_is_still_starting(box: Sandbox) -> None:
    Journal(box.global_journal).write("db.md", "logged")
    (box.global_journal / "db.md").write_text("the only copy")
    (late := box.root / "late").write_text(f'#!/bin/sh\nuntil [ -e go ]; do sleep 0.1; done; exec {BINARY} "$@"\n')
    late.chmod(0o755)
    script = [call("write", path="go", content=""), call("write", path=str(box.global_journal / "db.md"), content="x")]
    run = box.run([*script, bash("mycelium ls")], env={"MYCELIUM_BIN": str(late)})
    assert not run.tool_results[0].is_error
    # On a busy machine the server may be too late, and the write blocked.
    journal = Journal(box.global_journal)
    versions = [entry["version"] for entry in logged(box.global_journal) if entry.get("path") == "db.md"]
    assert b"the only copy" in [journal.read("db.md", version=version).content for version in [*versions, None]]


def test_an_edit_that_finds_a_note_by_another_spelling_is_logged(box: Sandbox) -> None:
    names = {"Call at 9 AM.md": "Call at 9\u202fAM.md", "l'été.md": "l\u2019e\u0301te\u0301.md", "a\xa0b.md": "a b.md"}
    for name in names.values():
        Journal(box.global_journal).write(name, "old")
    change = [{"oldText": "old", "newText": "new"}]
    box.run([call("edit", path=f"{box.global_journal}/{typed}", edits=change) for typed in names])
    changes = [entry for entry in logged(box.global_journal) if entry["op"] == "external_write"]
    assert [(entry["agent_id"], entry["path"]) for entry in changes] == [("pi-agent", name) for name in names.values()]


def test_overlapping_edits_from_a_script_are_all_the_agents(box: Sandbox) -> None:
    note = box.global_journal / "list.md"
    script = f"""
        const path = "{note}";
        await Promise.all([..."abcdef"].map(async (word, delay) => {{
            while (delay--) await tools.read({{ path }});
            await tools.edit({{ path, edits: [{{ oldText: word, newText: word.toUpperCase() }}] }});
        }}));
    """
    calls = [call("write", path=str(note), content="a b c d e f"), call("codemode", code=script)]
    box.run(calls, args=["--tools", "read,write,edit,codemode"])
    changes = [entry for entry in logged(box.global_journal) if entry.get("path") == "list.md"]
    assert {entry["agent_id"] for entry in changes} == {"pi-agent"}
    assert Journal(box.global_journal).read("list.md", version=changes[-1]["version"]).content == b"A B C D E F"
