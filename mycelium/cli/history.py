"""history."""

from typing import Any

import click

from mycelium import render
from mycelium.api import HISTORY_LIMIT, Journal
from mycelium.cli import streams
from mycelium.cli.command import command, format_option, journal, limit_option, path_argument, since_option
from mycelium.journal import history
from mycelium.journal.entries import Entry


@command(
    "history",
    "mycelium history notes/db.md --patch",
    "mycelium history --since last",
    "mycelium history --since 7d --agent reviewer",
)
@path_argument(required=False, default="")
@click.option("--patch", "-p", is_flag=True, help="Show what each change did.")
@since_option("entries", " With `last`, since your last session.")
@click.option("--agent", default="", metavar="ID", help="Only this agent's entries.")
@click.option("--session", default="", metavar="ID", help="Only this session's entries.")
@click.option("--op", default="", metavar="OP", help="Only entries with this op, such as edit or evolve.")
@click.option("--all", "events", is_flag=True, help="Add session, turn and tool events.")
@click.option("--follow", "-f", is_flag=True, help="Print oldest first, then keep printing new entries.")
@limit_option(HISTORY_LIMIT, "entries")
@format_option()
def history_command(patch: bool, follow: bool, limit: int, form: str, **selection: Any) -> None:
    """Show who changed what, when and why, newest first.

    A note is followed through renames. The digits after a path are its version, for `read` and `restore`.
    `--since last` alone is kept short, with one line for each note.
    """
    opened = journal()
    if follow:
        for entry in history.follow(opened.store, history.Selection(**selection), limit):
            _show(opened, [entry], patch, form)
    is_limited = click.get_current_context().get_parameter_source("limit") != click.core.ParameterSource.DEFAULT
    if history.asks_for_briefing(history.Selection(**selection), patch=patch, form=form, is_limited=is_limited):
        from mycelium.hosts import briefing

        streams.lines(briefing.lines(opened))
        return
    found = opened.history(**selection, limit=limit)
    _show(opened, found.entries, patch, form)
    render.history_hint(found, streams.hint)


def _show(opened: Journal, entries: list[Entry], patch: bool, form: str) -> None:
    patched = [(entry, opened.patch(entry) if patch else "") for entry in entries]
    if form == "json":
        streams.json_lines(render.entry_json(entry, diff) for entry, diff in patched)
    else:
        streams.lines(render.entry_text(entry, diff) for entry, diff in patched)
