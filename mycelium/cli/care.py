"""doctor and forget."""

import click

from mycelium.cli import streams
from mycelium.cli.command import command, format_option, journal, path_argument, rationale_option
from mycelium.journal.errors import BadInput, MyceliumError


@command("doctor", "mycelium doctor", "mycelium doctor --repair", "mycelium doctor --prune 90d")
@click.option("--repair", is_flag=True, help="Finish interrupted changes, log hand edits and mend stored versions.")
@click.option("--prune", "age", metavar="AGE", help="Drop the versions that no note has held for AGE, such as 90d.")
@format_option()
def doctor_command(repair: bool, age: str | None, form: str) -> None:
    """Say which journal is in use, and check it.

    Exits 0 if its notes, log, versions and pending records agree. It changes nothing unless told to.
    """
    from mycelium.hosts import checkup

    report = checkup.examine(journal(), repair=repair, prune=age)
    if form == "json":
        streams.json(report.as_json())
    else:
        streams.lines(report.lines())
    if not report.checkup.is_healthy:
        raise click.exceptions.Exit(1)


@command("forget", "mycelium forget notes/keys.md --yes", "mycelium forget --text --yes < leaked.txt")
@path_argument(required=False)
@click.option("--text", "is_text", is_flag=True, help="Blank the text on stdin everywhere, instead of erasing a note.")
@click.option("--recursive", "-r", is_flag=True, help="Erase every note that is or was in a folder.")
@click.option("--yes", "-y", is_flag=True, help="Carry it out, and not only show what would be done.")
@rationale_option
def forget_command(path: str | None, is_text: bool, recursive: bool, yes: bool, rationale: str) -> None:
    """Erase a note and its versions, or a secret, for good."""
    if is_text == (path is not None):
        raise BadInput("name a note, or pass --text and give the text on stdin, where no shell history keeps it")
    if path is None:
        _forget_text(yes, rationale)
    else:
        _forget_note(path, recursive, yes, rationale)
    if not yes:
        streams.hint("nothing was changed; add --yes to do this, which cannot be undone")


def _forget_note(path: str, recursive: bool, yes: bool, rationale: str) -> None:
    from mycelium.cli import forgetting_output

    erased = journal().forget(path, yes=yes, recursive=recursive, rationale=rationale)
    streams.lines([*forgetting_output.erased_lines(erased, is_done=yes), *erased.elsewhere])


def _forget_text(yes: bool, rationale: str) -> None:
    from mycelium.cli import forgetting_output
    from mycelium.journal.forgetting_text import LONGEST_BYTES

    blanked = journal().forget_text(streams.read_input(LONGEST_BYTES), yes=yes, rationale=rationale)
    streams.lines([*forgetting_output.blanked_lines(blanked, is_done=yes), *blanked.elsewhere])
    if blanked.passed_over:
        raise MyceliumError(
            "the files that were passed over may hold the text; mend or delete them, and run this again"
        )
