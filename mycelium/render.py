"""Results as the text and JSON that callers see. The CLI and the MCP server share these, so the two cannot differ."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from mycelium.journal import clock, notes, text
from mycelium.journal.errors import BadInput

if TYPE_CHECKING:
    from mycelium.journal.entries import Entry
    from mycelium.journal.evolution import Event, Kind
    from mycelium.journal.evolving import Recorded
    from mycelium.journal.history import History
    from mycelium.journal.notes import Note
    from mycelium.journal.store import Notify
    from mycelium.journal.writing import Written
    from mycelium.search.grep import Match, Matches
    from mycelium.search.listing import Details, Listing
    from mycelium.search.results import Results

NO_ENTRIES = "no entries match"
_LINE_CHARS, _JSON_LINE_CHARS = 2000, 65_535
_RATIONALE_CHARS, _PAYLOAD_CHARS = 240, 120


def part_of(note: Note, span: str | None, notify: Notify) -> bytes:
    """What `read` shows."""
    content = note.content if span is None else _lines_between(note.content, span)
    if note.content and not content:
        last = note.content.count(b"\n", 0, -1) + 1
        notify(f"{note.path} ends before those lines, at line {last:,}")
    return content


def _lines_between(content: bytes, span: str) -> bytes:
    """Lines `A:B`, counted from 1 and with both ends included. Either end may be left out; `A` alone is one line."""
    first, colon, last = span.replace(",", ":").replace("-", ":", not span.startswith("-")).partition(":")
    bounds = (first or "1", (last or "9" * 12) if colon else first)
    if not all(bound.isdecimal() and len(bound) < 19 for bound in bounds) or not 0 < int(bounds[0]) <= int(bounds[1]):
        raise BadInput(f"--lines takes A:B, counted from 1, as in 10:40, not {text.clip(span, 40)!r}")
    import io
    from itertools import islice

    return b"".join(islice(io.BytesIO(content), int(bounds[0]) - 1, int(bounds[1])))


def note_json(note: Note, content: bytes) -> dict[str, str]:
    """`content` is the part of the note that was asked for; the version is the whole note's."""
    try:
        body = {"content": content.decode()}
    except UnicodeDecodeError:
        import base64

        body = {"content_base64": base64.b64encode(content).decode()}
    return {"path": text.valid(note.path), "version": note.version, **body}


def written_json(written: Written) -> dict[str, object]:
    return {"version": written.version, **({"merged": True} if written.merged else {})}


def recorded_json(recorded: Recorded) -> dict[str, str]:
    return {key: value for key, value in recorded._asdict().items() if value}


def listing_lines(listing: Listing, details: list[Details] | None) -> Iterator[str]:
    if details is None:
        yield from map(text.one_line, listing.paths)
    for path, size, modified, title in details or ():
        shown_size = text.count(size, "note") if path.endswith("/") else str(size)
        yield f"{text.one_line(path)}\t{shown_size}\t{clock.format_time(modified)}\t{title}".rstrip("\t")
    if listing.left_out:
        yield f"(truncated: {listing.left_out:,} more; name a folder or a pattern, or raise --limit)"


def listing_json(listing: Listing, details: list[Details] | None) -> dict[str, object]:
    entries: list[dict[str, object]] = [{"path": text.valid(path)} for path in listing.paths]
    for entry, (path, size, modified, title) in zip(entries, details or (), strict=False):
        entry |= {"notes": size} if path.endswith("/") else {"size": size, "title": title}
        entry["modified"] = clock.timestamp(modified)
    return {"entries": entries, "truncated": bool(listing.left_out)}


def listing_hint(listing: Listing, wanted: str, notify: Notify) -> None:
    if wanted and not listing.paths:
        notify("no note matches; `ls --recursive` lists them all")


def search_hint(found: Results, notify: Notify) -> None:
    if not found.results:
        notify("nothing matches; try other words, or `grep` for exact text and punctuation")


def grep_hint(found: Matches, pattern: str, path: str, notify: Notify, *, regex: bool) -> None:
    if not found.matches and not path.startswith("_"):
        is_like_regex = not regex and any(sign in pattern for sign in ("|", ".*", "^", "\\"))
        literal = "; the text was taken literally, as --regex was not given" if is_like_regex else ""
        notify(f"no match in the notes; -i and `search` are looser, and `--path _activity` greps the log{literal}")


def grep_lines(found: Matches, *, context: bool) -> Iterator[str]:
    shown = ("", 0)
    for match, following in zip(found.matches, [*found.matches[1:], None], strict=False):
        path, first = text.one_line(match.path), match.line - len(match.before)
        if context and shown[0] and (shown[0] != match.path or shown[1] < first - 1):
            yield "--"
        last = shown[1] if shown[0] == match.path else 0
        after = (
            match.after[: following.line - match.line - 1]
            if following and following.path == match.path
            else match.after
        )
        yield from _context(path, match.before[max(0, last + 1 - first) :], max(first, last + 1))
        yield f"{path}:{match.line}:{_around(match, _LINE_CHARS)}"
        yield from _context(path, after, match.line + 1)
        shown = (match.path, match.line + len(after))
    if found.truncated:
        yield f"(truncated: limit reached at {len(found.matches)} matches)"


def _context(path: str, lines: Iterable[str], first: int) -> list[str]:
    return [f"{path}-{number}-{text.clip(line, _LINE_CHARS)}" for number, line in enumerate(lines, first)]


def _around(match: Match, width: int) -> str:
    """A line, or the part of a long one that holds the match."""
    if len(match.text) <= width:
        return match.text
    start = max(0, min(match.column - width // 4, len(match.text) - width))
    rest = len(match.text) - start - width
    lead, trail = f"[{start:,} characters]…" if start else "", f"…[{rest:,} more]" if rest else ""
    return lead + match.text[start : start + width] + trail


def grep_json(found: Matches, *, context: bool) -> dict[str, object]:
    matches = []
    for match in found.matches:
        shown: dict[str, object] = {
            "path": text.valid(match.path),
            "line": match.line,
            "text": _around(match, _JSON_LINE_CHARS),
        }
        if context:
            shown["before"] = [text.clip(line, _JSON_LINE_CHARS) for line in match.before]
            shown["after"] = [text.clip(line, _JSON_LINE_CHARS) for line in match.after]
        matches.append(shown)
    return {"matches": matches, "truncated": found.truncated}


def history_hint(found: History, notify: Notify) -> None:
    if found.truncated:
        notify("older entries were left out; raise --limit to see them")
    elif not found.entries:
        notify(NO_ENTRIES)


def entry_text(entry: Entry, diff: str) -> str:
    return f"{entry_line(entry)}\n{diff}".removesuffix("\n")


def entry_json(entry: Entry, diff: str) -> bytes:
    """As it was written, with one more key if there is a diff."""
    import orjson

    return entry.raw[:-1] + b',"patch":' + orjson.dumps(diff) + b"}" if diff else entry.raw


def entry_line(entry: Entry, rationale_chars: int = _RATIONALE_CHARS) -> str:
    """When, who, what and why."""
    from mycelium.journal import entries

    words = [clock.to_the_second(entry.moment), entry.text("agent_id") or "?", entry.action]
    if entry.topic == entries.EVOLVE:
        words += [entry.text("kind"), entry.text("target"), entry.text("id")]
        words.append(f"(ends {entry.text('supersedes')})" if entry.text("supersedes") else "")
    elif entry.topic == entries.CHANGE:
        version = entry.text("version") or entry.text("prior_version")
        words += [f"{entry.source} ->" if entry.op == "mv" else "", entry.path, notes.short(version)]
    else:
        words.append(entry.path or entry.text("path"))
    if "payload" in entry.fields:
        # As written, since parsing rounds long integers.
        payload = (
            entry.raw.decode()
            .partition('"payload":')[2]
            .rpartition(',"rationale":' if "rationale" in entry.fields else "}")[0]
        )
        words.append(text.clip(payload, _PAYLOAD_CHARS))
    what = " ".join(text.one_line(text.clip(word, 300)) for word in words if word)
    return f"{what}: {why}" if (why := text.summary(entry.text("rationale"), rationale_chars)) else what


def event_line(event: Event) -> str:
    columns = (
        event.entry.text("ts"),
        event.kind,
        event.target,
        event.id,
        event.rationale.partition("\n")[0].rstrip("\r"),
    )
    return "\t".join(map(text.one_line, columns))


def kind_line(kind: Kind) -> str:
    definition = text.clip(kind.definition.partition("\n")[0].rstrip("\r"), 100)
    return "\t".join(map(text.one_line, (kind.name, kind.source, definition, str(kind.event_count))))
