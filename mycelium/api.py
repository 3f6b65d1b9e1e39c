"""The typed Python API, which every interface calls. Methods import what they need, to keep start-up short."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from mycelium.journal import identity, limits, locate, notes, paths
from mycelium.journal.errors import BadInput, StorageError
from mycelium.journal.store import LOCK_TIMEOUT_SECONDS, Notify, Progress, Store, silent

if TYPE_CHECKING:
    from mycelium.journal.entries import Entry
    from mycelium.journal.evolution import Event, Kind
    from mycelium.journal.evolving import Recorded
    from mycelium.journal.history import History
    from mycelium.journal.notes import Note
    from mycelium.journal.terms import Terms
    from mycelium.journal.writing import Written
    from mycelium.search.grep import Matches
    from mycelium.search.listing import Details, Listing
    from mycelium.search.results import Results

LIST_LIMIT, GREP_LIMIT, SEARCH_LIMIT, HISTORY_LIMIT = 10_000, 1000, 5, 20


@contextmanager
def storage_errors() -> Iterator[None]:
    """Callers catch `MyceliumError` alone, so the system's errors become ours."""
    try:
        yield
    except OSError as error:
        raise StorageError.of(error) from error


def _terms(expected_version: str | None, rationale: str, include_current_content: bool, allow_secret: bool) -> Terms:
    from mycelium.journal.terms import Terms

    return Terms(expected_version, rationale, include_current_content, allow_secret)


def _bytes(content: str | bytes) -> bytes:
    return limits.utf8("the content", content) if isinstance(content, str) else content


class Journal:
    """A journal as one agent sees it. It holds no file open, so threads and processes may share one.

    Without `mount`, the journal is found as the CLI finds it. `notify` receives the hints that the CLI prints on
    stderr. Each method does what the command of the same name does, and raises a `MyceliumError` where that fails.
    """

    @storage_errors()
    def __init__(
        self,
        mount: str | os.PathLike[str] | locate.Location | None = None,
        *,
        agent_id: str | None = None,
        session_id: str | None = None,
        notify: Notify = silent,
        lock_timeout: float = LOCK_TIMEOUT_SECONDS,
    ) -> None:
        self.location = mount if isinstance(mount, locate.Location) else locate.find(mount=os.fspath(mount or ""))
        self.store = Store(self.location.path, identity.current(agent_id, session_id), notify, lock_timeout)
        for notice in self.location.notices():
            notify(notice)

    @property
    def path(self) -> str:
        return self.store.root

    def _existing(self) -> Store:
        """A journal that was named must be there; the global one is just empty until its first use."""
        if self.location.scope != "global":
            self.store.require_root()
        return self.store

    @storage_errors()
    def read(self, path: str, *, version: str | None = None) -> Note:
        if version is None:
            return notes.require(self.store, paths.parse(path))
        from mycelium.journal import past

        return past.named(self.store, notes.load(self.store, paths.parse(path)), version)

    def write(
        self,
        path: str,
        content: str | bytes,
        *,
        merge: bool = False,
        allow_empty: bool = False,
        expected_version: str | None = None,
        rationale: str = "",
        include_current_content: bool = False,
        allow_secret: bool = False,
    ) -> Written:
        from mycelium.journal import writing

        terms = _terms(expected_version, rationale, include_current_content, allow_secret)
        return writing.write(self.store, path, _bytes(content), terms, merge=merge, allow_empty=allow_empty)

    def append(
        self,
        path: str,
        content: str | bytes,
        *,
        expected_version: str | None = None,
        rationale: str = "",
        include_current_content: bool = False,
        allow_secret: bool = False,
    ) -> Written:
        from mycelium.journal import writing

        terms = _terms(expected_version, rationale, include_current_content, allow_secret)
        return writing.append(self.store, path, _bytes(content), terms)

    def edit(
        self,
        path: str,
        old: str,
        new: str,
        *,
        expected_version: str | None = None,
        rationale: str = "",
        include_current_content: bool = False,
        allow_secret: bool = False,
    ) -> Written:
        from mycelium.journal import writing

        terms = _terms(expected_version, rationale, include_current_content, allow_secret)
        return writing.edit(self.store, path, old, new, terms)

    def restore(
        self,
        path: str,
        *,
        version: str | None = None,
        expected_version: str | None = None,
        rationale: str = "",
        include_current_content: bool = False,
        allow_secret: bool = False,
    ) -> Written:
        from mycelium.journal import writing

        terms = _terms(expected_version, rationale, include_current_content, allow_secret)
        return writing.restore(self.store, path, version, terms)

    @storage_errors()
    def rm(
        self,
        path: str,
        *,
        recursive: bool = False,
        expected_version: str | None = None,
        rationale: str = "",
        include_current_content: bool = False,
        allow_secret: bool = False,
    ) -> None:
        from mycelium.journal import moving

        terms = _terms(expected_version, rationale, include_current_content, allow_secret)
        moving.remove(self.store, path, terms, recursive=recursive)

    @storage_errors()
    def mv(
        self,
        source: str,
        destination: str,
        *,
        expected_version: str | None = None,
        rationale: str = "",
        include_current_content: bool = False,
        allow_secret: bool = False,
    ) -> None:
        from mycelium.journal import moving

        terms = _terms(expected_version, rationale, include_current_content, allow_secret)
        moving.move(self.store, source, destination, terms)

    @storage_errors()
    def ls(self, path: str = "", *, recursive: bool = False, limit: int = LIST_LIMIT) -> Listing:
        from mycelium.search import listing

        return listing.ls(self._existing(), path, recursive=recursive, limit=limit)

    @storage_errors()
    def glob(self, pattern: str, *, limit: int = LIST_LIMIT) -> Listing:
        from mycelium.search import listing

        return listing.glob(self._existing(), pattern, limit)

    @storage_errors()
    def details(self, listed: Listing) -> list[Details]:
        """The size, date and title of each listed path, as in `ls --long`."""
        from mycelium.search import listing

        return [listing.details(self.store, path) for path in listed.paths]

    @storage_errors()
    def grep(
        self,
        pattern: str,
        *,
        path: str = "",
        regex: bool = False,
        ignore_case: bool = False,
        file_type: str = "",
        context: int = 0,
        limit: int = GREP_LIMIT,
    ) -> Matches:
        from mycelium.search import grep

        return grep.grep(self._existing(), grep.Query(pattern, path, regex, ignore_case, file_type, context), limit)

    @storage_errors()
    def search(
        self,
        query: str,
        *,
        path: str = "",
        since: str = "",
        limit: int = SEARCH_LIMIT,
        semantic: bool = False,
        progress: Progress = silent,
    ) -> Results:
        from mycelium.search import ranked

        store = self._existing()
        return ranked.search(store, query, path=path, since=since, limit=limit, semantic=semantic, progress=progress)

    @storage_errors()
    def history(
        self,
        path: str = "",
        *,
        since: str = "",
        agent: str = "",
        session: str = "",
        op: str = "",
        events: bool = False,
        limit: int = HISTORY_LIMIT,
    ) -> History:
        from mycelium.journal import history

        return history.select(self._existing(), history.Selection(path, since, agent, session, op, events), limit)

    @storage_errors()
    def patch(self, entry: Entry) -> str:
        """What an entry from `history` changed, as a diff."""
        from mycelium.journal import history

        return history.patch(self.store, entry)

    def log(
        self, op: str, *, path: str = "", payload: Any = None, rationale: str = "", allow_secret: bool = False
    ) -> None:
        """`payload` is any value that JSON can hold, or JSON text as `bytes`."""
        from mycelium.journal import remarks

        if payload is not None and not isinstance(payload, bytes):
            import json  # orjson would turn NaN into null, and refuses long integers

            try:
                payload = json.dumps(payload, allow_nan=False).encode()
            except (TypeError, ValueError, RecursionError) as error:
                raise BadInput(f"the payload cannot be written as JSON: {error}") from None
        remarks.log(self.store, [remarks.prepare(op, path, payload, _terms(None, rationale, False, allow_secret))])

    def evolve(
        self,
        kind: str,
        rationale: str,
        *,
        target: str = "",
        supersedes: str = "",
        kind_definition: str = "",
        allow_secret: bool = False,
    ) -> Recorded:
        from mycelium.journal import evolving

        terms = _terms(None, rationale, False, allow_secret)
        return evolving.record(self.store, kind, terms, target, supersedes, kind_definition)

    def retire(self, entry_id: str, rationale: str, *, allow_secret: bool = False) -> Recorded:
        from mycelium.journal import evolving

        return evolving.retire(self.store, entry_id, _terms(None, rationale, False, allow_secret))

    @storage_errors()
    def evolution(self, *, active: bool = True, kind: str = "", since: str = "") -> list[Event]:
        """As `evolve --active`, or with `active=False`, as `evolve --list`."""
        from mycelium.journal import evolution

        known = evolution.load(self.store)
        return evolution.narrow(known.active() if active else known.listed(), kind, since)

    @storage_errors()
    def kinds(self) -> list[Kind]:
        from mycelium.journal import evolution

        return evolution.load(self.store).kinds()

    @storage_errors()
    def report(self, *, since: str = "", output: str | os.PathLike[str] | None = None) -> str:
        """Returns the page's path."""
        from mycelium.report import page

        return page.write(self._existing(), since, os.fspath(output) if output else None)
