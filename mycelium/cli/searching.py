"""search."""

from typing import Any

import click

from mycelium import render
from mycelium.api import SEARCH_LIMIT
from mycelium.cli import streams
from mycelium.cli.command import command, complete_path, format_option, journal, limit_option


@command("search", "mycelium search 'why did we drop redis'", "mycelium search deploy --path runbooks --since 30d")
@click.argument("query", nargs=-1, required=True, metavar="QUERY")
@click.option("--path", default="", metavar="P", shell_complete=complete_path, help="Only this folder or note.")
@click.option("--since", default="", metavar="T", help="Only what changed since a date, a time or an age such as 7d.")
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
    if not found.results:
        streams.hint(render.NO_RESULTS)
