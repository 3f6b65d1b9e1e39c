"""report."""

import click

from mycelium.cli import streams
from mycelium.cli.command import command, journal, since_option
from mycelium.journal.errors import MyceliumError


@command("report", "mycelium report --since 7d --open", "mycelium report --output memory.html")
@since_option("what happened")
@click.option(
    "--output", "-o", type=click.Path(), metavar="FILE", help="Where to write it, if not in your cache folder."
)
@click.option("--open", "opens", is_flag=True, help="Show it in your browser.")
def report_command(since: str, output: str | None, opens: bool) -> None:
    """Write one HTML page of what the agents have learned.

    It needs no server or network, and only you can read it. Its path is printed.
    """
    path = journal().report(since=since, output=output)
    streams.lines([path])
    if opens:
        import webbrowser
        from pathlib import Path

        if not webbrowser.open(Path(path).as_uri()):
            raise MyceliumError("the page was written, but no browser was found; set BROWSER, or open it yourself")
