"""read, ls, glob and grep."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from mycelium import render
from mycelium.api import GREP_LIMIT, LIST_LIMIT, Journal
from mycelium.cli import streams
from mycelium.cli.command import command, format_option, journal, limit_option, path_argument, path_option
from mycelium.journal.errors import NotFound

if TYPE_CHECKING:
    from mycelium.search.listing import Listing

_long_option = click.option("--long", "-l", is_flag=True, help="Add each note's size, date and title.")


@command("read", "mycelium read notes/db.md", "mycelium read notes/db.md --format json")
@path_argument()
@click.option("--lines", metavar="A:B", help="Only these lines, counted from 1.")
@click.option("--version", metavar="V", help="An earlier version, from `history`; its first digits will do.")
@format_option()
def read_command(path: str, lines: str | None, version: str | None, form: str) -> None:
    """Print a note.

    JSON adds its version, for --expected-version.
    """
    note = journal().read(path, version=version)
    content = render.part_of(note, lines, streams.hint)
    if form == "json":
        streams.json(render.note_json(note, content))
    else:
        streams.content(content)


@command("ls", "mycelium ls --recursive --long", "mycelium ls notes", "mycelium ls 'notes/*.md'")
@path_argument(required=False, default="", metavar="[DIR|PATTERN]")
@click.option("--recursive", "-r", "-R", is_flag=True, help="Every note below, and no folders.")
@_long_option
@limit_option(LIST_LIMIT, "paths")
@format_option()
def ls_command(path: str, recursive: bool, long: bool, limit: int, form: str) -> None:
    """List notes and folders."""
    opened = journal()
    _show(opened, opened.ls(path, recursive=recursive, limit=limit), path, long, form)


@command("glob", "mycelium glob '*.md'", "mycelium glob '_activity/**/*.jsonl'")
@click.argument("pattern")
@_long_option
@limit_option(LIST_LIMIT, "paths")
@format_option()
def glob_command(pattern: str, long: bool, limit: int, form: str) -> None:
    """List the notes that match a pattern.

    A pattern without `/` matches names at any depth. `*` and `?` stop at `/`; `**` crosses folders.
    `[^a]` is any character but `a`; braces and `!` stand for themselves.
    """
    opened = journal()
    _show(opened, opened.glob(pattern, limit=limit), pattern, long, form)


def _show(opened: Journal, listing: Listing, wanted: str, long: bool, form: str) -> None:
    details = opened.details(listing) if long else None
    if form == "json":
        streams.json(render.listing_json(listing, details))
    else:
        streams.lines(render.listing_lines(listing, details))
    render.listing_hint(listing, wanted, streams.hint)


@command(
    "grep",
    "mycelium grep -i postgres --path notes",
    "mycelium grep --regex 'v[0-9]+' --path _activity",
    implied="nrRF",
    seeks_text=True,
)
@click.argument("word", nargs=-1, metavar="TEXT [PATH]")
@click.option("--pattern", "-e", metavar="TEXT", help="The text to find, if it is not the argument.")
@path_option("Only this folder or note; `_activity` is the log.")
@click.option("--regex", "-E", is_flag=True, help="Read the text as an RE2 expression.")
@click.option("--ignore-case", "-i", is_flag=True, help="Match upper and lower case alike.")
@click.option("--context", "-C", type=int, default=0, metavar="N", help="Show N lines around each match.")
@click.option("--file-type", default="", metavar="EXT", help="Only names that end in .EXT.")
@limit_option(GREP_LIMIT, "lines", short=False)  # grep's own -n means line numbers
@format_option()
def grep_command(word: tuple[str, ...], pattern: str | None, form: str, **query: Any) -> None:
    """Find the lines that hold some exact text."""
    if word and pattern is not None:
        raise click.UsageError("give the text once; a folder goes in --path")
    if len(word) + bool(query["path"]) > 2:
        raise click.UsageError("give one path; text of several words goes in quotes")
    pattern = word[0] if word else pattern or ""
    query["path"] = word[1] if len(word) == 2 else query["path"]
    try:
        found = journal().grep(pattern, **query)
    except NotFound as error:
        raise NotFound(f"{error} (text of several words goes in quotes)") if len(word) == 2 else error from None
    if form == "json":
        streams.json(render.grep_json(found, context=bool(query["context"])))
    else:
        streams.lines(render.grep_lines(found, context=bool(query["context"])))
    render.grep_hint(found, pattern, query["path"], streams.hint, regex=query["regex"])
