"""init and prompt."""

import os

import click

from mycelium.api import Journal
from mycelium.cli import streams
from mycelium.cli.command import command, journal


@command("init", "mycelium init")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(exists=True, file_okay=False))
def init_command(folder: str | None) -> None:
    """Create this project's journal, or approve the one that it has.

    Approve only a journal that you trust: its rules reach your agent's prompt, and your agent's notes go into it.
    """
    from mycelium.journal import locate, project, seed

    path = project.approve(folder or project.home_for("."))
    seed.plant(Journal(path, notify=streams.hint).store)
    streams.lines([path])
    if project.is_tracked(path):
        streams.hint("the project's repository tracks this journal; to keep notes out of it, `git rm -r --cached` it")
    mount = os.environ.get("MYCELIUM_MOUNT") or path
    if os.path.realpath(mount) != path:
        is_sessions = mount == os.environ.get(locate.FOUND_BY_SESSION)
        until = "`/mycelium reload`" if is_sessions else "MYCELIUM_MOUNT is unset"
        streams.hint(f"commands here go on using {mount} until {until}")


@command("prompt", "mycelium prompt")
def prompt_command() -> None:
    """Print what a model needs to know to use this journal."""
    from mycelium.hosts import prompt

    streams.lines([prompt.compose(journal().store)])
