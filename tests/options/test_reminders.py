import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mycelium import Journal
from mycelium.hosts import capture, maintenance, options, state
from mycelium.journal import disk, settings
from tests.options.samples import claude_remembers, put


def nudged(journal: Journal, prompts: int) -> list[bool]:
    return ["save it" in options.before_prompt(journal, "go") for _ in range(prompts)]


def start(journal: Journal, *, compacted: bool = False) -> str:
    return options.at_session_start(journal, journal.path, "claude", 5000, compacted=compacted)


def said_ago(journal: Journal, hours: int) -> None:
    for stamp in Path(state.folder(journal.store)).iterdir():
        os.utime(stamp, (time.time() - hours * 3600,) * 2)


def test_a_nudge_comes_every_n_prompts_and_only_the_sessions_own_saving_delays_it(journal: Journal) -> None:
    settings.put(journal.store, "nudge", "3")
    assert nudged(journal, 8) == [False, False, True, False, False, True, False, False]
    journal.append("a.md", "Learned\n")
    assert nudged(journal, 2) == [False, False]
    Journal(journal.path, agent_id="alice", session_id="other").write("b.md", "Another's")
    journal.log("decision")
    capture.capture(journal.store, capture.Conversation("session-1", "Pi", "", [capture.Message("1", "user", "Hi")]))
    assert nudged(journal, 1) == [True]


def test_a_compaction_nudges_in_one_line_and_restarts_the_count(journal: Journal) -> None:
    assert start(journal, compacted=True) == ""
    settings.put(journal.store, "nudge", "2")
    assert (start(journal), nudged(journal, 1)) == ("", [False])
    (line,) = start(journal, compacted=True).split("\n")
    assert "compacted" in line
    assert nudged(journal, 2) == [False, True]


def test_damaged_state_starts_the_count_again(journal: Journal) -> None:
    settings.put(journal.store, "nudge", "2")
    nudged(journal, 1)
    (file,) = Path(state.folder(journal.store)).iterdir()
    file.write_bytes(b"\xff\0 1")
    assert nudged(journal, 2) == [False, True]


def test_tidying_is_due_once_a_day_and_only_with_something_to_tidy(
    journal: Journal, monkeypatch: pytest.MonkeyPatch
) -> None:
    for wait in ("_WAIT_SECONDS", "_HOOK_WAIT_SECONDS"):
        monkeypatch.setattr(maintenance, wait, 60)
    settings.put(journal.store, "maintenance", "on")
    journal.write("a.md", "Fine\n")
    assert start(journal) == ""
    journal.write("b.md", "See [this](missing.md).\n")
    for _ in range(3):
        with ThreadPoolExecutor() as pool:
            (line,) = filter(None, pool.map(lambda _: start(journal), range(4)))
        assert "tidying is due (1 broken link)" in line
        said_ago(journal, hours=23)
        assert start(journal) == ""
        said_ago(journal, hours=25)
    journal.log("tidied")
    assert start(journal) == ""


def test_a_session_that_is_overtaken_does_not_claim_the_day_too(
    journal: Journal, monkeypatch: pytest.MonkeyPatch
) -> None:
    assert maintenance._claim_today(journal.store)
    said_ago(journal, hours=25)
    lstat, claims = disk.lstat, []

    def overtaken(path: str):
        monkeypatch.setattr(disk, "lstat", lstat)
        claims.append(maintenance._claim_today(journal.store))
        return lstat(path)

    monkeypatch.setattr(disk, "lstat", overtaken)
    assert (maintenance._claim_today(journal.store), claims) == (False, [True])


def test_a_host_is_given_only_its_peers_memory_and_within_its_room(
    journal: Journal, home: Path, tmp_path: Path
) -> None:
    claude_remembers(home, tmp_path, "Claude's fact\n" * 2000)
    put(home / ".codex/memories/memory_summary.md", "Codex's fact")
    assert options.at_session_start(journal, str(tmp_path), "codex", 3000) == ""
    settings.put(journal.store, "peers", "on")
    to_codex, to_claude = (options.at_session_start(journal, str(tmp_path), host, 3000) for host in ("codex", "claude"))
    assert ("Claude's fact" in to_codex, "Codex's fact" in to_codex, len(to_codex) <= 3000) == (True, False, True)
    assert ("Claude's fact" in to_claude, "Codex's fact" in to_claude) == (False, True)


def test_a_failing_option_is_reported_and_raises_nothing(journal: Journal, home: Path, hints: list[str]) -> None:
    settings.put(journal.store, "nudge", "1")
    put(home / ".local", "a file where a folder should be")
    assert options.before_prompt(journal, "go") == ""
    assert "nudge was skipped" in hints[0]


@pytest.mark.parametrize(
    "use",
    [
        "from mycelium.hosts import options as o; o.before_prompt(j, 'x'); o.at_session_start(j, '.', 'codex', 9)",
        "from mycelium.session.option_requests import handlers; handlers(j, '.')['options']({})",
    ],
)
def test_options_that_are_off_import_nothing(mount: Path, use: str) -> None:
    script = f"import sys, mycelium; j = mycelium.Journal(sys.argv[1]); {use}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, mount], capture_output=True, text=True, check=True).stdout
    heavy = ("mycelium.hosts.", "mycelium.search", "sqlite3", "concurrent", "portalocker")
    assert {name for name in loaded.split() if name.startswith(heavy)} <= {"mycelium.hosts.options"}
