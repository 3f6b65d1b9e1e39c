"""Random commands, hand edits and crashes, compared at each step with a model made of a dict and two lists."""

import json
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from mycelium import Journal
from mycelium.journal import clock, external, versions
from mycelium.journal.errors import Conflict, MyceliumError, NotFound
from mycelium.journal.notes import ABSENT, version_of
from tests.proofs import trees
from tests.proofs.interposing import KILL, Interposer, Killed
from tests.proofs.scenarios import LONG

paths = st.sampled_from(["a.md", "b.md", "d/a.md", "d/s/b.md", "e/a.md"])
folders = st.sampled_from(["d", "e"])
words = st.sampled_from(["alpha", "beta", "gamma"])
contents = st.builds(
    lambda head, body, tail: f"{head}\n{body}{tail}\n".encode(), words, st.sampled_from(["", LONG]), words
)
agents = st.sampled_from(["alice", "bob"])


class Model:
    def __init__(self) -> None:
        self.notes: dict[str, bytes] = {}
        self.logged: dict[str, bytes] = {}  # the notes as the log last knew them
        self.log: list[tuple[str, str, str]] = []  # op, path, and the version that it left there
        self.past: dict[str, list[bytes]] = {}  # what `restore` goes back through
        self.ever: set[bytes] = set()

    def record(self, op: str, path: str, content: bytes | None) -> None:
        self.log.append((op, path, ABSENT if content is None else version_of(content)))
        self._put(path, content)
        if content is not None:
            self.past.setdefault(path, []).append(content)
            self.ever.add(content)

    def _put(self, path: str, content: bytes | None) -> None:
        for known in (self.notes, self.logged):
            known.pop(path, None)
            known.update({} if content is None else {path: content})

    def adopt(self, *wanted: str) -> None:
        for path in wanted:
            if (content := self.notes.get(path)) != self.logged.get(path):
                self.record("external_rm" if content is None else "external_write", path, content)

    def change(self, op: str, path: str, content: bytes | None) -> None:
        self.adopt(path)
        self.record(op, path, content)

    def move(self, moves: dict[str, str]) -> None:
        self.adopt(*moves, *moves.values())
        for source, destination in moves.items():
            self.past[destination] = list(self.past[source])
            self.record("mv", destination, self.notes[source])
            self._put(source, None)

    def inside(self, folder: str) -> list[str]:
        return sorted(path for path in self.notes if path.startswith(f"{folder}/"))


class Machine(RuleBasedStateMachine):
    def __init__(self) -> None:
        super().__init__()
        self.mount = Path(tempfile.mkdtemp())
        self.model = Model()
        self.journal = Journal(self.mount, agent_id="alice")
        self.journal.log("start")

    def teardown(self) -> None:
        shutil.rmtree(self.mount)

    def refused(self, act: Callable[[], object], error: type[Exception] = MyceliumError) -> None:
        with pytest.raises(error):
            act()

    @rule(agent=agents, long=st.booleans())
    def another_agent_logs(self, agent: str, long: bool) -> None:
        """A long entry makes the log worth an index."""
        self.journal = Journal(self.mount, agent_id=agent)
        self.journal.log("remark", rationale="why " * (8000 if long else 1))

    @rule(path=paths, content=contents)
    def write(self, path: str, content: bytes) -> None:
        assert self.journal.write(path, content).version == version_of(content)
        self.model.change("write", path, content)

    @rule(path=paths, content=contents, guess=st.none() | contents, knows=st.booleans())
    def write_if_unchanged(self, path: str, content: bytes, guess: bytes | None, knows: bool) -> None:
        guess = self.model.notes.get(path) if knows else guess
        expected = ABSENT if guess is None else version_of(guess)
        if guess == self.model.notes.get(path):
            self.journal.write(path, content, expected_version=expected)
            self.model.change("write", path, content)
        else:
            self.refused(lambda: self.journal.write(path, content, expected_version=expected), Conflict)
            self.model.adopt(path)

    @rule(path=paths, word=words, times=st.integers(1, 5))
    def append(self, path: str, word: str, times: int) -> None:
        for _ in range(times):
            self.journal.append(path, word)
            self.model.change("write", path, self.model.notes.get(path, b"") + f"{word}\n".encode())

    @rule(path=paths, old=words, new=words)
    def edit(self, path: str, old: str, new: str) -> None:
        content = self.model.notes.get(path, b"")
        if content.count(old.encode()) == 1:
            self.journal.edit(path, old, new)
            self.model.change("edit", path, content.replace(old.encode(), new.encode()))
        else:
            self.refused(lambda: self.journal.edit(path, old, new))

    @rule(path=paths)
    def rm(self, path: str) -> None:
        if path in self.model.notes:
            self.journal.rm(path)
            self.model.change("rm", path, None)
        else:
            self.refused(lambda: self.journal.rm(path), NotFound)

    @rule(source=paths, destination=paths)
    def mv(self, source: str, destination: str) -> None:
        if source not in self.model.notes or source == destination:
            self.refused(lambda: self.journal.mv(source, destination))
        elif destination in self.model.notes:
            self.refused(lambda: self.journal.mv(source, destination), Conflict)
            self.model.adopt(destination)
        else:
            self.journal.mv(source, destination)
            self.model.move({source: destination})

    @rule(folder=folders)
    def rm_folder(self, folder: str) -> None:
        if inside := self.model.inside(folder):
            self.journal.rm(folder, recursive=True)
            self.model.adopt(*inside)
            for path in inside:
                self.model.record("rm", path, None)

    @rule(source=folders, destination=folders)
    def mv_folder(self, source: str, destination: str) -> None:
        if not (inside := self.model.inside(source)):
            return
        if self.model.inside(destination):
            self.refused(lambda: self.journal.mv(source, destination))
        else:
            shutil.rmtree(self.mount / destination, ignore_errors=True)  # it may hold empty folders
            self.journal.mv(source, destination)
            self.model.move({path: destination + path[len(source) :] for path in inside})

    @rule(path=paths)
    def restore(self, path: str) -> None:
        self.model.adopt(path)
        earlier = [content for content in self.model.past.get(path, []) if content != self.model.notes.get(path)]
        if earlier:
            self.journal.restore(path)
            self.model.change("write", path, earlier[-1])
        else:
            self.refused(lambda: self.journal.restore(path), NotFound)

    @rule(path=paths, content=contents, by_rename=st.booleans())
    def edit_by_hand(self, path: str, content: bytes, by_rename: bool) -> None:
        file = self.mount / path
        file.parent.mkdir(parents=True, exist_ok=True)
        saved = file.with_suffix(".tmp") if by_rename else file
        saved.write_bytes(content)
        saved.rename(file)
        self.model.notes[path] = content

    @rule(path=paths)
    def delete_by_hand(self, path: str) -> None:
        (self.mount / path).unlink(missing_ok=True)
        self.model.notes.pop(path, None)

    @rule()
    def watcher_catches_up(self) -> None:
        external.take_in(self.journal.store, external.unlogged(self.journal.store))
        self.model.adopt(*sorted({*self.model.notes, *self.model.logged}))

    @rule(garbage=st.booleans())
    def lose_the_index(self, garbage: bool) -> None:
        for file in self.mount.glob("_local/.index/*"):
            file.write_bytes(b"garbage" * 999) if garbage else file.unlink()

    @rule(path=paths, content=contents, at=st.integers(30, 130))
    def crash_in_a_write(self, path: str, content: bytes, at: int) -> None:
        self.watcher_catches_up()
        if content != self.model.notes.get(path):
            with suppress(Killed), Interposer(KILL, at).installed(clock.now(), seed=clock.now() % 1000):
                self.journal.write(path, content)
            self.journal.log("next")
            if trees.capture(self.mount).get(path) == content:
                self.model.change("write", path, content)

    @invariant()
    def the_notes_and_the_log_are_as_modelled(self) -> None:
        tree = trees.capture(self.mount)
        assert trees.notes_in(tree) == self.model.notes
        assert self.journal.ls(recursive=True).paths == sorted(self.model.notes)
        files = [content for path, content in tree.items() if path.endswith(".jsonl")]
        lines = [json.loads(line) for content in files for line in content.splitlines() if b'"tx_id"' in line]
        told = [
            (one["op"], one["path"], one.get("version", ABSENT)) for one in sorted(lines, key=lambda one: one["ts"])
        ]
        assert told == self.model.log

    @invariant()
    def no_version_is_lost(self) -> None:
        assert all(versions.get(self.journal.store, version_of(content)) == content for content in self.model.ever)


@pytest.mark.parametrize("runs", [25, pytest.param(500, marks=pytest.mark.slow)])
def test_the_journal_follows_the_model(runs: int, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("os.fsync", lambda descriptor: None)  # syncs have a test of their own
    quick = {"database": None, "deadline": None, "derandomize": True, "suppress_health_check": list(HealthCheck)}
    run_state_machine_as_test(Machine, settings=settings(max_examples=runs, stateful_step_count=40, **quick))
