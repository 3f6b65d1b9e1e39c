"""Which journal a session gets, by how the extension was installed and what the user set."""

import shutil
from pathlib import Path

from tests.pi.observing import ops
from tests.support.cli import ROOT, logged
from tests.support.pi import EXTENSION, MODEL_ARGS, Run, Sandbox, bash

MOUNT = [bash("echo $MYCELIUM_MOUNT")]


def mount_of(run: Run) -> Path:
    return Path(run.tool_results[0].text.strip())


def test_a_global_install_passes_over_a_journal_that_came_with_the_project(bare: Sandbox) -> None:
    assert bare.cli("install", EXTENSION).returncode == 0
    bare.project_journal.mkdir(parents=True)
    run = bare.run(MOUNT)
    assert mount_of(run) == bare.global_journal
    assert "have not approved" in run.stderr
    assert list(bare.project_journal.iterdir()) == []


def test_a_project_install_gets_the_projects_journal_and_then_so_does_a_global_one(bare: Sandbox) -> None:
    assert bare.cli("install", "-l", ROOT).returncode == 0
    assert mount_of(bare.run(MOUNT, args=["--approve"])) == bare.project_journal
    (below := bare.project / "src").mkdir()
    assert mount_of(bare.attach(None).run(MOUNT, cwd=below)) == bare.project_journal
    assert not bare.global_journal.exists()


def test_dash_e_creates_the_projects_journal(bare: Sandbox) -> None:
    assert mount_of(bare.run(MOUNT, args=["-e", ROOT])) == bare.project_journal
    assert (bare.project_journal / "MYCELIUM_MEMORY.md").exists()


def test_dash_e_approves_no_journal_that_was_there(bare: Sandbox) -> None:
    bare.project_journal.mkdir(parents=True)
    assert mount_of(bare.run(MOUNT, args=["-e", EXTENSION])) == bare.global_journal


def test_of_two_copies_one_serves(box: Sandbox) -> None:
    copy = box.root / "a copy"
    shutil.copytree(EXTENSION, copy, ignore=shutil.ignore_patterns("node_modules", "skills"))
    (copy / "bin").mkdir()
    (copy / "bin" / "mycelium").symlink_to(EXTENSION.parents[1] / "dist" / "mycelium")
    run = box.run(MOUNT, args=["-e", copy])
    assert mount_of(run) == box.project_journal
    assert str(box.project_journal) in run.section()
    assert ops(box.project_journal, "tool_") == ["tool_start", "tool_end"]
    assert not box.global_journal.exists()


def test_the_users_own_mount_and_agent_id_win(bare: Sandbox) -> None:
    own = {"MYCELIUM_MOUNT": "my notes", "MYCELIUM_AGENT_ID": "reviewer", "MYCELIUM_SESSION_ID": "stale"}
    bare.run(
        [bash("cd / && echo kept | mycelium write a.md")], args=["-e", EXTENSION, "--session-id", "my.test-1"], env=own
    )
    journal = bare.project / "my notes"
    assert (journal / "a.md").read_text() == "kept\n"
    assert {(entry["agent_id"], entry["session_id"]) for entry in logged(journal)} == {("reviewer", "my.test-1")}
    assert not bare.project_journal.exists()


def test_a_mount_that_we_set_is_not_taken_for_the_users(box: Sandbox) -> None:
    """Neither by a Pi that the agent starts in another project, nor by a later session of the same Pi."""
    nested = bash(f"mycelium init >/dev/null 2>&1 && pi -p {' '.join(MODEL_ARGS)} go")
    with box.rpc([nested, "inner done", "outer done", *MOUNT]) as pi:
        pi.prompt()
        assert pi.tool_results[0].text == "inner done\n"
        assert ops(box.project_journal, "session_") == ["session_startup", "session_shutdown"]
        pi.send("new_session")
        pi.prompt()
        assert pi.tool_results[1].text == f"{box.project_journal}\n"


def test_permission_checks_see_the_command_as_written_and_the_users_commands_work(box: Sandbox) -> None:
    gate = box.agent_dir / "gate.js"
    gate.write_text("export default (pi) => pi.on('tool_call', (e) => ({ block: e.input.command !== 'mycelium ls' }))")
    with box.rpc([bash("mycelium ls")], args=["-e", EXTENSION, "-e", gate]) as pi:
        pi.prompt()
        assert pi.tool_results[0].text == "MYCELIUM_MEMORY.md\n"
        assert pi.send("bash", command="mycelium ls")["data"]["output"] == "MYCELIUM_MEMORY.md\n"
