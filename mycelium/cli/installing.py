"""install and uninstall."""

import os

import click

from mycelium.cli import streams
from mycelium.cli.command import command
from mycelium.hosts.homes import NAMES
from mycelium.journal import text
from mycelium.journal.errors import MyceliumError, Refused

_host_argument = click.argument("host", type=click.Choice(list(NAMES)))
_yes_option = click.option("--yes", "-y", is_flag=True, help="Carry out the plan without asking.")


@command("install", "mycelium install claude", "mycelium install codex --mcp --yes")
@_host_argument
@click.option("--mcp", is_flag=True, help="Also add the MCP server, which offers the commands as tools.")
@_yes_option
def install_command(host: str, mcp: bool, yes: bool) -> None:
    """Attach Mycelium to Pi, Claude Code or Codex.

    It shows its plan, writes only its own entries, and keeps a backup of each file that it changes. Run it again after
    an upgrade, or in a project that has its own journal.
    """
    if _converge(host, yes, is_installing=True, with_mcp=mcp):
        _show(f"Installed for {NAMES[host]}, from its next session on.")
    else:
        _show(f"Already installed for {NAMES[host]}; nothing to change.")


@command("uninstall", "mycelium uninstall claude")
@_host_argument
@_yes_option
def uninstall_command(host: str, yes: bool) -> None:
    """Remove what `install` added; every journal stays."""
    if _converge(host, yes, is_installing=False):
        _show(f"Uninstalled from {NAMES[host]}. Your journals are as they were.")
    else:
        _show(f"Nothing of `mycelium install` was found in {NAMES[host]}; nothing to change.")


def _converge(host: str, is_agreed: bool, **wanted: bool) -> bool:
    """Returns whether there was anything to do."""
    from mycelium.hosts.install import planning

    plan = planning.plan(host, **wanted)
    if shown := plan.summaries:
        _show("Plan:", *(f"  {summary}" for summary in shown))
        if not is_agreed:
            _ask()
            plan = planning.plan(host, **wanted)  # a running host may have rewritten its files meanwhile
            if plan.summaries != shown:
                raise MyceliumError("the host's files changed while you read; nothing was changed; run this again")
    plan.carry_out(_show)
    _show(*plan.notes)
    return bool(shown)


def _ask() -> None:
    if not os.isatty(0):
        raise Refused("nothing was changed; add --yes to carry out this plan")
    if not click.confirm("Carry it out?", err=True):
        raise Refused("nothing was changed")


def _show(*lines: str) -> None:
    streams.lines(map(text.one_line, lines))
