"""The background sync, through the session server and under real Pi."""

import threading
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.journal import settings
from mycelium.sync import auto, state, status
from mycelium.sync.syncing import sync
from tests.support.cli import INSTALLED
from tests.support.pi import Sandbox, bash
from tests.support.server import await_end_of, eventually, serving
from tests.sync.team import Team, served


def await_idle(journal: Journal) -> None:
    with state.one_at_a_time(journal.store):
        pass


def test_nothing_starts_without_the_option_and_a_remote(team: Team, monkeypatch: pytest.MonkeyPatch) -> None:
    known, _ = team.sharing({"a.md": "a\n"})
    unknown = team.machine("third")
    settings.put(unknown.store, "autosync", "on")
    monkeypatch.setattr("subprocess.Popen", lambda *_, **__: pytest.fail("a process was started"))

    for machine in (known, unknown):
        auto.start(machine.store, [str(INSTALLED)])
        assert not [hint for hint in machine.hints if "autosync" in hint]


def test_a_failure_in_the_background_is_told_at_the_next_start(team: Team) -> None:
    one, _ = team.sharing({"a.md": "a\n"})
    settings.put(one.store, "autosync", "on")
    team.bare.rename(team.folder / "unmounted")

    auto.start(one.store, [str(INSTALLED)])
    failure = eventually(lambda: status.last_failure(one.store))
    auto.start(one.store, ["true"])

    assert "there is no git repository" in failure
    assert one.hints[-1] == failure
    assert failure in one.cli("doctor", code=None).out


def test_a_session_starts_and_ends_while_the_remote_hangs(team: Team) -> None:
    answering = threading.Event()
    answering.set()
    with served(team, on_request=lambda request: answering.wait()):
        one, other = team.sharing({"a.md": "a\n"})
        other.write("theirs.md", "b\n")
        other.sync()
        settings.put(one.store, "autosync", "on")
        answering.clear()

        with serving(one.cli) as server:
            server.cli("write", "ours.md", stdin="c\n")
            assert server.close() == 0
        assert not (one.folder / "theirs.md").exists()

        answering.set()
        eventually(lambda: "ours.md" in team.published())
        await_end_of("sync", "MYCELIUM_MOUNT", one.folder)
    assert sorted(one.notes()) == ["a.md", "ours.md", "theirs.md"]


def test_pi_syncs_at_its_start_and_end(team: Team, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    with Sandbox(tmp_path / "box").attach() as box:
        monkeypatch.setenv("HOME", str(box.home))
        _, other = team.sharing({"a.md": "a\n"})
        journal = Journal(box.global_journal)
        sync(journal.store, team.remote)
        settings.put(journal.store, "autosync", "on")
        other.write("theirs.md", "from another machine\n")
        other.sync()

        with box.rpc([bash("mycelium read theirs.md && echo learned | mycelium write ours.md"), "done"]) as pi:
            eventually((box.global_journal / "theirs.md").exists)
            await_idle(journal)
            pi.prompt()
            assert "from another machine" in pi.tool_results[0].text
            assert "ours.md" not in team.published()

        eventually(lambda: "ours.md" in team.published())
        await_idle(journal)
    other.sync()
    assert "session_shutdown" in other.ops()
    assert not any(op.startswith("external") for op in other.ops())
