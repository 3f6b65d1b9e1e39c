"""serve and watch."""

import importlib
from collections.abc import Callable, Sequence

import click

from mycelium import render
from mycelium.cli import app, streams
from mycelium.cli.command import command, journal

# What the agent's commands import on their way, which a warm call should find loaded.
_WARM_MODULES = (
    *("journal.writing", "journal.moving", "journal.merging", "journal.evolving", "journal.remarks", "journal.payload"),
    *("search.grep", "search.listing", "search.globs", "search.ranked", "hosts.briefing", "hosts.sandbox"),
)


@command("serve", "mycelium serve --scope project")
@click.option(
    "--scope",
    type=click.Choice(["user", "project", "temporary"]),
    default="user",
    help="How the host's extension was installed.",
)
@click.pass_context
def serve_command(context: click.Context, scope: str) -> None:
    """Serve one host session over stdin and stdout.

    It logs the host's events, answers its requests, saves hand edits and runs calls warm, until stdin closes.
    """
    from mycelium.session import server, warm_call

    context.exit(server.serve(scope, warm_call.Commands(app.AGENT_COMMANDS, _preload, _run_warm)))


def _preload() -> None:
    for name in app.AGENT_COMMANDS:
        if found := app.load(name):
            found.get_params(click.Context(found, **found.context_settings))  # click makes --help on first use
    for module in _WARM_MODULES:
        importlib.import_module(f"mycelium.{module}")


def _run_warm(arguments: Sequence[str], after_input: Callable[[], None]) -> int:
    streams.after_input = after_input
    return app.run(arguments)


@command("watch", "mycelium watch")
def watch_command() -> None:
    """Save and log hand edits as they happen, until Ctrl-C.

    A Pi session does the same by itself. Without either, a hand edit is saved before the note's next change.
    """
    from mycelium.journal import history
    from mycelium.session.watcher import Watcher

    store = journal().store
    store.identity.check()
    store.create_root()
    # Read back from the log, since another watcher may be the one that saves a change.
    logged = history.follow(store, history.Selection())
    with Watcher(store).running() as watcher:
        watcher.is_watching.wait()
        streams.hint(f"watching {store.root}")
        for entry in logged:
            if entry.op.startswith("external_"):
                streams.lines([render.entry_line(entry)])
