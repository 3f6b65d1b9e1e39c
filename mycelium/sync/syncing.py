"""One sync: take in hand edits, fetch, merge, commit and push, again if another machine pushed first.

The remote's history is a straight line. Each commit is built on the tip that was just merged and is pushed at once,
so this machine keeps no commits of its own between syncs.
"""

import random
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from mycelium.journal import disk, forgotten, paths, settings, text, transaction, userconfig
from mycelium.journal.errors import BadInput, MyceliumError, Refused, StorageError
from mycelium.journal.notes import ABSENT
from mycelium.journal.store import Store
from mycelium.sync import address, rules, status, survey
from mycelium.sync import state as states
from mycelium.sync.git import LocalError, RemoteError
from mycelium.sync.repository import Draft, File, Head, Repository
from mycelium.sync.state import State
from mycelium.sync.survey import Survey

ADDED, CHANGED, MERGED, REMOVED = "added", "changed", "merged", "removed"
_ATTEMPTS, _LOCKED_ATTEMPTS = 40, 10
_REGULAR_FILES = ("100644", "100755")
_MADE_BY_HOSTS = ("readme", "license", "licence", ".git")  # what a hosting service puts in a new repository


@dataclass
class Traffic:
    notes: dict[str, str] = field(default_factory=dict)  # what happened to each: added, changed, merged or removed
    entries: int = 0

    def __str__(self) -> str:
        return f"{text.count(len(self.notes), 'note')} and {text.count(self.entries, 'log entry', 'log entries')}"

    def __bool__(self) -> bool:
        return bool(self.notes or self.entries)


@dataclass
class Synced:
    remote: str  # without credentials
    sent: Traffic = field(default_factory=Traffic)  # in a dry run, what would be
    received: Traffic = field(default_factory=Traffic)
    conflicts: list[tuple[str, str, str]] = field(default_factory=list)  # the note, its sibling, and why
    skipped: dict[str, str] = field(default_factory=dict)  # by path, why a file was not synced
    private: int = 0  # how many notes stayed home
    is_first: bool = False


def sync(store: Store, remote: str | None = None, *, dry_run: bool = False) -> Synced:
    """Share the journal with a git remote, which is remembered once it has answered.

    A dry run says what would leave. It reaches no remote, and changes nothing.
    """
    remembered = status.remote(store)
    if remote is None and remembered is None:
        raise BadInput("no remote is known yet; name one, as in `mycelium sync git@example.com:team/memory.git`")
    target = address.parse(remembered or "" if remote is None else remote)
    run = _Run(store, target, is_first=target != remembered)
    if remote is None:
        store.require_root()
    if dry_run:
        return run.rehearse()
    store.identity.check()
    store.create_root()
    with states.one_at_a_time(store):
        try:
            run.carry_out()
        except (MyceliumError, OSError, status.TimedOut) as error:
            if conflicts := run.result.conflicts:  # there is no result to tell of them
                kept = text.count(len(conflicts), "conflict")
                store.notify(f"kept both sides of {kept}; see `mycelium history --op sync_conflict`")
            with suppress(OSError):
                if status.remote(store) == target:  # a mistyped address says nothing about the journal's own remote
                    status.record_failure(store, str(StorageError.of(error) if isinstance(error, OSError) else error))
            raise
        status.record_success(store)
    return run.result


class _Run:
    def __init__(self, store: Store, remote: str, *, is_first: bool) -> None:
        self._store, self._remote = store, remote
        self._repository = Repository(store, remote)
        self._state = State()
        self.result = Synced(address.shown(remote), is_first=is_first)

    def rehearse(self) -> Synced:
        self._load_state(afresh=self.result.is_first)
        found = survey.look(self._store, self._state)
        self.result.skipped, self.result.private = found.skipped, found.private
        if self._state.base and self._repository.exists():
            with suppress(LocalError), self._repository.reading() as blobs:  # a sync or a forget may clear it meanwhile
                self.result.sent = self._pack(found, blobs.require)
                return self.result
        # With no copy of the remote's logs, each that has changed counts as wholly new.
        self.result.sent = self._pack(found, lambda blob: b"")
        if self._state.base and self.result.sent.entries:
            self._store.notify("the git data here was cleared, so the count includes entries that were sent before")
        return self.result

    def carry_out(self) -> None:
        address.check_folder(self._remote, self._store.root)
        with self._repository.git.asking_once():
            try:
                self._exchange()
            except (LocalError, RemoteError) as error:
                if isinstance(error, RemoteError) and self._repository.is_sound():
                    raise
                self._repository.discard()  # it is only a copy
                self._exchange()
            finally:
                self._shed_history()

    def _shed_history(self) -> None:
        """What was forgotten here lives on in the remote's history, so no copy of that outlasts a sync."""
        store, repository = self._store, self._repository
        if not (repository.exists() and any(disk.lstat(store.at(sign)) for sign in (forgotten.FILE, status.TIP_ONLY))):
            return
        with suppress(LocalError):
            if (tip := repository.fetched()) in ("", states.load(store).commit):
                repository.keep_only(tip)
                return
        repository.discard()  # a merge is still due, and will fetch the history that it needs

    def _load_state(self, *, afresh: bool = False) -> bytes:
        """Returns it as it was saved."""
        state = self._state = State() if afresh else states.load(self._store)
        saved, private = state.encode(), settings.is_on(self._store, "sync-private")
        if private != state.private:
            state.private, state.stamps = private, {}
        return saved

    def _exchange(self) -> None:
        store, repository = self._store, self._repository
        repository.prepare()
        with transaction.begin(store):  # an interrupted arrival brings its own state
            saved = self._load_state()
        state = self._state
        found = survey.take(store, state)
        head = repository.head(state.branch)
        for attempt in range(_ATTEMPTS):
            is_behind = head.commit != state.commit or any(
                state.private or not rules.is_private(one) for one in state.held
            )
            if is_behind or found:
                head = repository.fetch(head)
            state.branch = head.branch
            if is_behind or head.commit != state.commit:
                self._receive(head)
                found = survey.take(store, state)
            self._remember_remote()
            failure = self._send(found, head)
            if failure is None:
                break
            time.sleep(random.uniform(0, min(0.05 * attempt, 1)))
            before, head = head, repository.head(state.branch)
            # The remote's branch is locked for a moment while it takes another machine's push.
            if head == before and not (attempt < _LOCKED_ATTEMPTS and "lock" in str(failure)):
                raise failure
        else:
            raise MyceliumError(f"other machines pushed first {_ATTEMPTS} times; nothing is lost, so sync again")
        if state.encode() != saved:
            states.save(store, state)
        if self.result.sent or self.result.received:
            repository.tidy()

    def _remember_remote(self) -> None:
        if self._remote != status.remote(self._store):
            userconfig.put(self._store.root, status.REMOTE_KEY, self._remote)

    def _receive(self, head: Head) -> None:
        from mycelium.sync import receiving

        state, repository, result = self._state, self._repository, self.result
        for commit, changes in list(state.in_doubt.items()):
            if repository.descends(head.commit, commit):
                state.advance(commit, changes)
        if head.commit == state.commit and not state.held:
            return
        is_related = bool(state.commit) and repository.descends(head.commit, state.commit)
        files = repository.files(head.commit)
        if not is_related:
            self._require_journal(files)
        was_rewritten = bool(state.commit) and not is_related
        theirs = self._acceptable(files, is_related)
        self._remember_remote()
        state.commit, state.in_doubt = head.commit, {}
        with repository.reading() as blobs:
            received = receiving.receive(self._store, state, theirs, blobs, related=is_related)
        for path, (before, version, details) in received.notes.items():
            how = REMOVED if version == ABSENT else ADDED if before == ABSENT else CHANGED
            result.received.notes[path] = MERGED if "merged" in details else how
        result.received.entries += received.entries
        result.conflicts += received.conflicts
        result.skipped |= received.held
        if was_rewritten:
            repository.drop_unreachable(head.commit)  # the old history may have been purged for what it held
            if not result.is_first:
                self._store.notify(
                    "the remote's history was rewritten; it gets back the notes and log lines that it lacks"
                )

    def _require_journal(self, files: dict[str, File]) -> None:
        others = (path for path in files if not path.lower().startswith(_MADE_BY_HOSTS))
        if (example := next(others, None)) and not any(
            rules.is_log(path) and not rules.objection(path) for path in files
        ):
            raise Refused(
                f"{self.result.remote} holds something other than a journal, such as {text.clip(example, 80)}; "
                "nothing was sent, so name an empty repository instead"
            )

    def _acceptable(self, files: dict[str, File], is_related: bool) -> dict[str, str]:
        """The remote's blobs by path. A note that it has replaced with something unacceptable counts as unchanged."""
        base, theirs, refused = self._state.base, {}, {}
        for path, file in files.items():
            if file.mode not in _REGULAR_FILES:
                refused[path] = "on the remote it is a symlink or a submodule"
            elif base.get(path) != file.blob and (objection := rules.objection(path, file.size)):
                refused[path] = f"it is on the remote, but {objection}"
            else:
                theirs[path] = file.blob
        checksum = zlib.crc32(repr(refused).encode(errors="replace"))
        if checksum != self._state.refused:  # said once, not at each sync
            self._state.refused = checksum
            self.result.skipped |= {path: why for path, why in refused.items() if not paths.is_hidden(path)}
        return theirs | {path: base[path] for path in refused if is_related and path in base}

    def _pack(self, found: Survey, read: Callable[[str], bytes], draft: Draft | None = None) -> Traffic:
        from mycelium.sync import sending

        traffic = Traffic()
        for path, content, entries in sending.leaving(self._store, self._state, found, read):
            if draft:
                draft.add(path, content)
            traffic.entries += entries
            if not rules.is_log(path):
                traffic.notes[path] = REMOVED if content is None else CHANGED if path in self._state.base else ADDED
        return traffic

    def _send(self, found: Survey, head: Head) -> RemoteError | None:
        store, state, repository = self._store, self._state, self._repository
        self.result.skipped |= found.skipped
        self.result.private = found.private
        if not found:
            return None
        with repository.drafting() as draft:
            with repository.reading() as blobs:
                traffic = self._pack(found, blobs.require, draft)
            if not draft.changes:
                return None
            commit = draft.commit(head.commit, store.identity.agent_id, f"Sync {traffic}")
        if self.result.is_first and not state.in_doubt:
            store.notify(f"sending {traffic} to {self.result.remote}; whoever can read it can read them")
        state.in_doubt = dict([*list(state.in_doubt.items())[-3:], (commit, draft.changes)])
        states.save(store, state)
        if failure := repository.push(commit, head):
            return failure
        self.result.sent = traffic
        state.advance(commit, draft.changes)
        state.stamps |= {path: found.stamps[path] for path in draft.changes if path in found.stamps}
        return None
