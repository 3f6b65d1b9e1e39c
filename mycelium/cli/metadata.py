"""log and evolve."""

import os
from typing import Any

import click

from mycelium import render
from mycelium.cli import streams
from mycelium.cli.command import allow_secret_option, command, journal, path_option, rationale_option, since_option
from mycelium.journal.limits import PAYLOAD_BYTES


@command(
    "log",
    "mycelium log decision --rationale 'Keep the old API until March'",
    "mycelium log outdated --path notes/db.md",
)
@click.argument("op")
@path_option("The note that it is about.")
@click.option("--payload-json", default="", metavar="JSON", help="Any JSON value to keep with it.")
@click.option("--stdin", "from_stdin", is_flag=True, help="Read that JSON from stdin.")
@rationale_option
@allow_secret_option
def log_command(op: str, payload_json: str, from_stdin: bool, **fields: Any) -> None:
    """Record something that happened, changing no note.

    OP is a name of your choosing. `outdated` and `helpful` lower or raise a note in search until it next changes.
    """
    if payload_json and from_stdin:
        raise click.UsageError("give --payload-json or --stdin, not both")
    payload = streams.read_input(PAYLOAD_BYTES) if from_stdin else os.fsencode(payload_json) or None
    journal().log(op, payload=payload, **fields)


@command(
    "evolve",
    "mycelium evolve convention --target decisions/ --rationale 'One file per decision'",
    "mycelium evolve --active --format text",
)
@click.argument("kind", required=False)
@click.option("--rationale", default="", metavar="TEXT", help="The rule, lesson or question itself.")
@click.option("--target", default="", metavar="T", help="What it is about. It replaces the last of its kind for T.")
@click.option("--supersedes", default="", metavar="ID", help="The entry that it replaces.")
@click.option("--kind-definition", default="", metavar="TEXT", help="What a new kind means.")
@click.option("--retire", metavar="ID", help="End an entry without adding one.")
@allow_secret_option
@click.option("--active", is_flag=True, help="Show the entries in force.")
@click.option("--list", "every", is_flag=True, help="Show all entries.")
@click.option("--kinds", is_flag=True, help="Show the kinds and what they mean.")
@click.option("--kind", "only_kind", default="", metavar="KIND", help="Only entries of this kind.")
@since_option("entries")
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", "text", ""]),  # the Go tool takes an empty one too
    default="",
    metavar="[text|json]",
    help="Output format (json).",
)
def evolve_command(
    kind: str | None,
    retire: str | None,
    active: bool,
    every: bool,
    kinds: bool,
    only_kind: str,
    since: str,
    form: str,
    **record: Any,
) -> None:
    """Record or show standing rules, lessons and questions.

    KIND is convention, index, archive, lesson, question or one that you define. Active entries are shown at the start
    of each session.
    """
    modes = (kind is not None) + (retire is not None) + active + every + kinds
    if modes != 1:
        raise click.UsageError("give exactly one of KIND, --retire, --active, --list and --kinds")
    if active or every or kinds:
        if any(record.values()):
            raise click.UsageError("options that record an entry cannot go with --active, --list or --kinds")
        if kinds and (only_kind or since):
            raise click.UsageError("--kind and --since cannot go with --kinds")
        _show_kinds(form) if kinds else _show_events(active, only_kind, since, form)
    elif only_kind or since or form:
        raise click.UsageError("--kind, --since and --format go only with --active, --list or --kinds")
    elif retire is None:
        streams.json(render.recorded_json(journal().evolve(kind or "", **record)))
    elif record["target"] or record["supersedes"] or record["kind_definition"]:
        raise click.UsageError("--retire takes only --rationale")
    else:
        retired = journal().retire(retire, record["rationale"], allow_secret=record["allow_secret"])
        streams.json(render.recorded_json(retired))


def _show_events(active: bool, kind: str, since: str, form: str) -> None:
    events = journal().evolution(active=active, kind=kind, since=since)
    if form == "text":
        streams.lines(map(render.event_line, events))
    else:
        streams.json(*(event.as_json() for event in events))


def _show_kinds(form: str) -> None:
    kinds = journal().kinds()
    if form == "text":
        streams.lines(map(render.kind_line, kinds))
    else:
        streams.json([kind.as_json() for kind in kinds])
