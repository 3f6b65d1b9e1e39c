"""Which journal is used, and how a project's stays out of its repository."""

import shutil
import stat
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from mycelium.journal.locate import PROJECT_JOURNAL
from mycelium.journal.project import for_session
from tests.support.cli import Cli
from tests.support.git import git
from tests.support.server import serving

JOURNAL = ".pi/pi-mycelium/journal"
GLOBAL = ".pi/agent/extensions/pi-mycelium/journal"


@pytest.fixture
def project(tmp_path: Path) -> Cli:
    (folder := tmp_path / "project").mkdir()
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    return Cli(None, cwd=folder)


def test_the_global_journal_is_empty_until_its_first_use(project, home):
    assert project("ls").out == ""
    project("write", "a.md", stdin="x")
    assert stat.S_IMODE((home / GLOBAL).stat().st_mode) == 0o700
    project.with_env(PI_CODING_AGENT_DIR=str(home / "moved"))("write", "b.md", stdin="x")
    assert (home / "moved/extensions/pi-mycelium/journal/b.md").exists()


def test_git_leaves_a_project_journal_alone_and_rg_searches_it(project):
    journal = Path(project("init").out.strip())
    project("write", "a.md", stdin="needle\n")
    for _ in range(2):
        git(project.cwd, "add", "-A")
        assert git(project.cwd, "status", "--porcelain") == ""
        assert subprocess.run(["rg", "-l", "needle", "."], cwd=journal, capture_output=True).stdout == b"./a.md\n"
        git(project.cwd, "clean", "-fdx")
    assert project("ls").lines == ["MYCELIUM_MEMORY.md", "a.md"]


def test_a_project_may_become_a_repository_later(project):
    shutil.rmtree(project.cwd / ".git")
    project("init")
    git(project.cwd, "init")
    git(project.cwd, "add", "-A")
    assert git(project.cwd, "status", "--porcelain") == ""


def test_subfolders_and_worktrees_share_the_projects_journal(project, tmp_path):
    project("init")
    git(project.cwd, "worktree", "add", tmp_path / "linked")
    for folder in (project.cwd / "src", tmp_path / "linked/src"):
        folder.mkdir()
        replace(project, cwd=folder)("append", "a.md", stdin="x")
    assert (project.cwd / JOURNAL / "a.md").read_text() == "x\nx\n"


def test_a_forged_worktree_does_not_reach_another_projects_journal(project, tmp_path):
    project("init")
    git(project.cwd, "worktree", "add", tmp_path / "linked")
    shutil.copytree(tmp_path / "linked", tmp_path / "forged")
    assert replace(project, cwd=tmp_path / "forged")("ls").out == ""


def test_a_cloned_journal_is_passed_over_until_approved(project, home):
    project("init")
    shutil.rmtree(project.cwd / JOURNAL)  # an approval does not pass to what takes its place
    (project.cwd / JOURNAL).mkdir()
    (project.cwd / JOURNAL / "planted.md").write_text("x")
    assert "passed over" in project("write", "private.md", stdin="x").err
    assert (home / GLOBAL / "private.md").exists()
    with serving(project, "--scope", "temporary") as server:
        assert (server.ready["scope"], len(server.ready["notices"])) == ("global", 1)
    with serving(project, "--scope", "project") as server:
        assert server.ready["scope"] == "project"
    assert project("ls").lines == ["planted.md"]


def test_only_a_project_or_temporary_install_creates_one(project):
    for scope, expected in (("user", "global"), ("temporary", "project"), ("user", "project")):
        with serving(project, "--scope", scope) as server:
            assert server.ready["scope"] == expected


def test_a_planted_link_gets_no_journal(project, tmp_path):
    (tmp_path / "target").mkdir()
    (project.cwd / ".pi").symlink_to(tmp_path / "target")
    assert "symlink" in project("init", code=65).err
    with serving(project, "--scope", "temporary") as server:
        assert (server.ready["scope"], "symlink" in server.ready["notices"][0]) == ("global", True)
    assert list((tmp_path / "target").iterdir()) == []


def test_a_trial_run_in_the_home_folder_keeps_the_global_journal(home):
    assert for_session(str(home), "temporary", print).scope == "global"
    (home / "app").mkdir()
    assert for_session(str(home / "app"), "temporary", print).path == f"{home}/app/{PROJECT_JOURNAL}"
