"""search."""

from typing import Any

import click

from mycelium import render
from mycelium.api import SEARCH_LIMIT
from mycelium.cli import streams
from mycelium.cli.command import command, format_option, journal, limit_option, path_option, since_option


@command(
    "search",
    "mycelium search 'why did we drop redis'",
    "mycelium search deploy --path runbooks --since 30d",
    seeks_text=True,
)
@click.argument("query", nargs=-1, required=True, metavar="QUERY")
@path_option("Only this folder or note.")
@since_option("what changed")
@click.option("--semantic", is_flag=True, help="Also match by meaning, with a model. Needs the extra `semantic`.")
@limit_option(SEARCH_LIMIT, "results")
@format_option()
def search_command(query: tuple[str, ...], form: str, **options: Any) -> None:
    """Find the passages that best answer a question.

    Any words will do, in any order. It covers the notes and the active evolve entries.
    """
    with streams.progress("indexing") as progress:
        found = journal().search(" ".join(query), progress=progress, **options)
    if form == "json":
        streams.json(found.as_json())
    else:
        streams.lines(found.lines())
    render.search_hint(found, streams.hint)
