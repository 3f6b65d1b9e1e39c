"""config, peers and capture."""

import click

from mycelium.cli import streams
from mycelium.cli.command import command, format_option, journal
from mycelium.journal import settings, text


def _complete_key(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    return [key for key in settings.SETTINGS if key.startswith(typed)]


@command("config", "mycelium config recall on", "mycelium config nudge 10", "mycelium config")
@click.argument("key", required=False, shell_complete=_complete_key)
@click.argument("value", required=False)
@format_option()
def config_command(key: str | None, value: str | None, form: str) -> None:
    """Show or change this journal's settings.

    Every option is off until you turn it on. Settings are kept in your config folder, not in the journal.
    """
    store = journal().store
    if key is not None and value is not None:
        settings.put(store, key, value)
        return
    values = {name: settings.get(store, name) for name in (settings.SETTINGS if key is None else [key])}
    if form == "json":
        streams.json(values)
    elif key is not None:
        streams.lines([values[key]])
    else:
        width = max(map(len, values))
        streams.lines(f"{name:{width}}  {now:3}  {settings.SETTINGS[name].meaning}" for name, now in values.items())


@command("peers", "mycelium peers", "mycelium peers ~/src/app")
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(exists=True, file_okay=False))
@format_option()
def peers_command(folder: str, form: str) -> None:
    """Show what Claude Code and Codex remember for a project.

    Their files are only read. `mycelium import --from claude|codex` copies them into the journal.
    """
    from mycelium.hosts import peer_files, peers

    project = peer_files.project_of(folder)
    if form == "json":
        streams.json(peers.as_json(project, streams.hint))
    elif shown := peers.describe(project, streams.hint):
        streams.lines([shown])
    else:
        streams.hint(f"neither Claude Code nor Codex remembers anything for {project}")


@command("capture", "mycelium capture ~/.pi/agent/sessions/--home-me-app--/SESSION.jsonl")
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
def capture_command(file: str) -> None:
    """Keep a saved Pi session's conversation as a note under sessions/.

    It takes the words of the user and the assistant on the active branch, with credentials blanked. What was captured
    once is never captured again.
    """
    from mycelium.hosts import capture, pi_sessions

    captured = capture.capture(journal().store, pi_sessions.read(file, notify=streams.hint))
    streams.lines(captured.paths)
    streams.hint(
        f"nothing to capture: {captured.reason}"
        if captured.reason
        else f"captured {text.count(captured.messages, 'message')}"
    )
