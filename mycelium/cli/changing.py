"""write, append, edit, rm, mv and restore."""

from typing import Any

import click

from mycelium import render
from mycelium.cli import streams
from mycelium.cli.command import F, allow_secret_option, command, journal, path_argument, rationale_option
from mycelium.journal.limits import NOTE_BYTES

_expected_version_option = click.option(
    "--expected-version", metavar="V", help="Only if the note is still at V; sha256:absent means that it is new."
)
_current_content_option = click.option(
    "--include-current-content", is_flag=True, help="On a conflict, also report the note's present text."
)


def _terms_options(function: F) -> F:
    return _expected_version_option(rationale_option(_current_content_option(allow_secret_option(function))))


@command("write", "echo 'We use Postgres.' | mycelium write notes/db.md --rationale 'Decided at kickoff'")
@path_argument()
@click.option("--merge", is_flag=True, help="If the note has changed since --expected-version, combine both changes.")
@click.option("--allow-empty", is_flag=True, help="Let empty input erase the note's text.")
@_terms_options
def write_command(path: str, **options: Any) -> None:
    """Create a note from stdin, or replace it."""
    streams.json(render.written_json(journal().write(path, streams.read_input(NOTE_BYTES), **options)))


@command("append", "echo '- Backups run nightly.' | mycelium append notes/db.md")
@path_argument()
@_terms_options
def append_command(path: str, **options: Any) -> None:
    """Add lines from stdin to the end of a note.

    It needs no read first, and creates the note if there is none.
    """
    streams.json(render.written_json(journal().append(path, streams.read_input(NOTE_BYTES), **options)))


@command("edit", "mycelium edit notes/db.md --old 'Postgres' --new 'Postgres 17'")
@path_argument()
@click.option("--old", required=True, metavar="TEXT", help="Text that occurs exactly once.")
@click.option("--new", required=True, metavar="TEXT", help="What takes its place; '' deletes it.")
@_terms_options
def edit_command(path: str, **options: Any) -> None:
    """Replace one piece of text in a note."""
    streams.json(render.written_json(journal().edit(path, **options)))


@command("rm", "mycelium rm notes/db.md --rationale 'No longer true'", "mycelium rm --recursive notes")
@path_argument()
@click.option("--recursive", "-r", is_flag=True, help="Remove a folder with all its notes.")
@_terms_options
def rm_command(path: str, **options: Any) -> None:
    """Remove a note; `restore` can bring it back."""
    journal().rm(path, **options)


@command("mv", "mycelium mv notes/db.md decisions/database.md", "mycelium mv notes/db.md archive/")
@path_argument("source")
@path_argument("destination")
@_terms_options
def mv_command(source: str, destination: str, **options: Any) -> None:
    """Move a note or a folder, never over another."""
    journal().mv(source, destination, **options)


@command("restore", "mycelium restore notes/db.md")
@path_argument()
@click.option("--version", metavar="V", help="The version to bring back, from `history`; its first digits will do.")
@_terms_options
def restore_command(path: str, **options: Any) -> None:
    """Undo a note's last change, or its removal."""
    streams.json(render.written_json(journal().restore(path, **options)))
