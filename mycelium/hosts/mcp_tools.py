"""The MCP tools: one class for each, whose name, docstring and fields are what the model sees.

The fields are the command's options. Rules live in `Journal` and output in `render`, as for the CLI.
"""

from collections.abc import Iterable
from typing import Any, ClassVar, Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field

from mycelium import render
from mycelium.api import GREP_LIMIT, HISTORY_LIMIT, LIST_LIMIT, SEARCH_LIMIT, Journal
from mycelium.hosts import briefing, checkup
from mycelium.journal import history, limits, text
from mycelium.journal.errors import BadInput
from mycelium.search.listing import Listing

Format = Literal["text", "json"]
Effect = Literal["reads", "adds", "replaces"]
_DONE = "done"  # where the command prints nothing; some hosts treat an empty result as a fault


def as_json(*values: object) -> str:
    return "\n".join(orjson.dumps(value).decode() for value in values)


def _as_text(lines: Iterable[str]) -> str:
    return "\n".join(lines)


class Tool(BaseModel):
    # A misspelt `expected_version` must not turn into a write without the check.
    model_config = ConfigDict(extra="forbid", defer_build=True)
    effect: ClassVar[Effect] = "reads"

    def run(self, journal: Journal) -> str:
        raise NotImplementedError

    def _options(self, *left_out: str) -> dict[str, Any]:
        return self.model_dump(exclude={"format", *left_out})


class _Change(Tool):
    effect: ClassVar[Effect] = "replaces"
    rationale: str = Field("", description="Why, for the log.")
    expected_version: str | None = Field(None, description="Only if still at this version; sha256:absent if new.")
    include_current_content: bool = False
    allow_secret: bool = False


class _Listing(Tool):
    long: bool = Field(False, description="Add size, date and title.")
    limit: int = LIST_LIMIT
    format: Format = "text"

    def _show(self, journal: Journal, listing: Listing, wanted: str) -> str:
        render.listing_hint(listing, wanted, journal.store.notify)
        details = journal.details(listing) if self.long else None
        if self.format == "json":
            return as_json(render.listing_json(listing, details))
        return _as_text(render.listing_lines(listing, details))


class Read(Tool):
    """Read a note from memory. The json format adds its version, for expected_version."""

    path: str
    lines: str | None = Field(None, description="A:B, counted from 1.")
    version: str | None = Field(None, description="An earlier version, from history.")
    format: Format = "text"

    def run(self, journal: Journal) -> str:
        note = journal.read(self.path, version=self.version)
        content = render.part_of(note, self.lines, journal.store.notify)
        if self.format == "json" or text.decode(content) is None:
            return as_json(render.note_json(note, content))
        return content.decode()


class Write(_Change):
    """Create a note in memory, or replace it."""

    path: str
    content: str
    merge: bool = Field(False, description="If it changed since expected_version, combine both changes.")
    allow_empty: bool = False

    def run(self, journal: Journal) -> str:
        return as_json(render.written_json(journal.write(**self._options())))


class Append(_Change):
    """Add lines to the end of a note in memory, creating it if need be. Needs no read first."""

    effect = "adds"
    path: str
    content: str

    def run(self, journal: Journal) -> str:
        return as_json(render.written_json(journal.append(**self._options())))


class Edit(_Change):
    """Replace one piece of text in a note in memory."""

    path: str
    old: str = Field(description="Text that occurs exactly once.")
    new: str

    def run(self, journal: Journal) -> str:
        return as_json(render.written_json(journal.edit(**self._options())))


class Ls(_Listing):
    """List the notes and folders in memory."""

    path: str = Field("", description="A folder or a pattern.")
    recursive: bool = False

    def run(self, journal: Journal) -> str:
        return self._show(journal, journal.ls(**self._options("long")), self.path)


class Grep(Tool):
    """Find the lines in memory that hold some exact text."""

    pattern: str
    path: str = Field("", description="One folder or note; _activity is the log.")
    regex: bool = False
    ignore_case: bool = False
    context: int = 0
    file_type: str = ""
    limit: int = GREP_LIMIT
    format: Format = "text"

    def run(self, journal: Journal) -> str:
        found = journal.grep(**self._options())
        render.grep_hint(found, self.pattern, self.path, journal.store.notify, regex=self.regex)
        if self.format == "json":
            return as_json(render.grep_json(found, context=bool(self.context)))
        return _as_text(render.grep_lines(found, context=bool(self.context)))


class Search(Tool):
    """Find the best passages in the memory kept across sessions; exact words are not needed.

    Search before you ask the user or work something out again.
    """

    query: str
    path: str = Field("", description="Only this folder or note.")
    since: str = Field("", description="A date, or an age such as 7d.")
    limit: int = SEARCH_LIMIT
    semantic: bool = False
    format: Format = "text"

    def run(self, journal: Journal) -> str:
        found = journal.search(**self._options())
        render.search_hint(found, journal.store.notify)
        return as_json(found.as_json()) if self.format == "json" else _as_text(found.lines())


class Glob(_Listing):
    """List the notes in memory that match a pattern. ** crosses folders."""

    pattern: str

    def run(self, journal: Journal) -> str:
        return self._show(journal, journal.glob(**self._options("long")), self.pattern)


class Rm(_Change):
    """Remove a note from memory; restore can bring it back."""

    path: str
    recursive: bool = False

    def run(self, journal: Journal) -> str:
        journal.rm(**self._options())
        return _DONE


class Mv(_Change):
    """Move a note or a folder in memory, never over another."""

    source: str
    destination: str

    def run(self, journal: Journal) -> str:
        journal.mv(**self._options())
        return _DONE


class History(Tool):
    """Show who changed what in memory, when and why, newest first."""

    path: str = ""
    patch: bool = Field(False, description="Show what each change did.")
    since: str = Field("", description="A date, an age such as 7d, or last: since your last session.")
    agent: str = ""
    session: str = ""
    op: str = ""
    all: bool = Field(False, description="Add session, turn and tool events.")
    limit: int = HISTORY_LIMIT
    format: Format = "text"

    def run(self, journal: Journal) -> str:
        selection = history.Selection(**self._options("patch", "all", "limit"), events=self.all)
        is_limited = self.limit != HISTORY_LIMIT  # a model often fills in every field with its default
        if history.asks_for_briefing(selection, patch=self.patch, form=self.format, is_limited=is_limited):
            return _as_text(briefing.lines(journal))
        found = journal.history(**selection._asdict(), limit=self.limit)
        render.history_hint(found, journal.store.notify)
        patched = [(entry, journal.patch(entry) if self.patch else "") for entry in found.entries]
        if self.format == "json":
            return _as_text(render.entry_json(entry, diff).decode() for entry, diff in patched)
        return _as_text(render.entry_text(entry, diff) for entry, diff in patched)


class Restore(_Change):
    """Undo the last change to a note in memory, or its removal."""

    path: str
    version: str | None = Field(None, description="The version to bring back, from history.")

    def run(self, journal: Journal) -> str:
        return as_json(render.written_json(journal.restore(**self._options())))


class Log(Tool):
    """Record an event in memory's log, changing no note. The ops outdated and helpful rank a note in search."""

    effect = "adds"
    op: str = Field(description="A name of your choosing.")
    path: str = ""
    rationale: str = ""
    payload_json: str = Field("", description="Any JSON value, as text.")
    allow_secret: bool = False

    def run(self, journal: Journal) -> str:
        journal.log(**self._options("payload_json"), payload=limits.utf8("the payload", self.payload_json) or None)
        return _DONE


class Evolve(Tool):
    """Record or show standing rules, lessons and questions. Give one of kind, retire, active, list and kinds."""

    effect = "adds"
    kind: str = Field("", description="convention, index, archive, lesson, question or yours. Filters a query.")
    rationale: str = Field("", description="The rule, lesson or question itself.")
    target: str = Field("", description="What it is about; replaces the last of its kind for that.")
    supersedes: str = ""
    kind_definition: str = ""
    retire: str = Field("", description="The id of an entry to end.")
    allow_secret: bool = False
    active: bool = False
    list: bool = False
    kinds: bool = False
    since: str = ""
    format: Format = "json"

    def run(self, journal: Journal) -> str:
        if self.kinds:
            self._allow_only("kinds", "format")
            kinds = journal.kinds()
            if self.format == "text":
                return _as_text(map(render.kind_line, kinds))
            return as_json([kind.as_json() for kind in kinds])
        if self.active or self.list:
            self._allow_only("active" if self.active else "list", "kind", "since", "format")
            events = journal.evolution(active=self.active, kind=self.kind, since=self.since)
            if self.format == "text":
                return _as_text(map(render.event_line, events))
            return as_json(*(event.as_json() for event in events))
        if self.retire:
            self._allow_only("retire", "rationale", "allow_secret")
            recorded = journal.retire(self.retire, self.rationale, allow_secret=self.allow_secret)
        elif self.kind:
            fields = ("kind", "rationale", "target", "supersedes", "kind_definition", "allow_secret")
            self._allow_only(*fields)
            recorded = journal.evolve(**self.model_dump(include=set(fields)))
        else:
            raise BadInput("give one of kind, retire, active, list and kinds")
        return as_json(render.recorded_json(recorded))

    def _allow_only(self, mode: str, *companions: str) -> None:
        if others := self.model_dump(exclude_defaults=True, exclude={mode, *companions}):
            raise BadInput(f"{mode} cannot go with {', '.join(others)}; it takes only {', '.join(companions)}")


class Status(Tool):
    """Show which journal holds the memory and why, its health, and what needs tidying."""

    format: Format = "text"

    def run(self, journal: Journal) -> str:
        report = checkup.examine(journal)
        return as_json(report.as_json()) if self.format == "json" else _as_text(report.lines())


_IN_ORDER = (Read, Write, Append, Edit, Ls, Grep, Search, Glob, Rm, Mv, History, Restore, Log, Evolve, Status)
TOOLS: dict[str, type[Tool]] = {tool.__name__.lower(): tool for tool in _IN_ORDER}
