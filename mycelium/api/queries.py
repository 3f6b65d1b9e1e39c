"""The methods of `Journal` that change nothing, and need no write access."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mycelium.api.handle import Handle, storage_errors
from mycelium.journal import notes, paths
from mycelium.journal.store import Progress, silent

if TYPE_CHECKING:
    from mycelium.journal.entries import Entry
    from mycelium.journal.evolution import Event, Kind
    from mycelium.journal.history import History
    from mycelium.journal.notes import Note
    from mycelium.search.grep import Matches
    from mycelium.search.listing import Details, Listing
    from mycelium.search.results import Results

LIST_LIMIT, GREP_LIMIT, SEARCH_LIMIT, HISTORY_LIMIT = 10_000, 1000, 5, 20


class Queries(Handle):
    @storage_errors()
    def read(self, path: str, *, version: str | None = None) -> Note:
        if version is None:
            return notes.require(self.store, paths.parse(path))
        from mycelium.journal import past

        return past.named(self.store, notes.load(self.store, paths.parse(path)), version)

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
