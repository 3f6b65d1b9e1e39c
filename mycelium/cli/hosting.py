"""hook and mcp."""

import os
import signal

import click

from mycelium.cli import streams
from mycelium.cli.command import Command, command
from mycelium.journal.errors import MyceliumError
from mycelium.journal.limits import NOTE_BYTES

_HOOK_SECONDS = 8  # `install` gives a hook 10


class _NeverExitsTwo(Command):
    """A host takes a hook's exit code 2 as an order to block the prompt, the tool or the compaction."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError:
            raise MyceliumError("name the host and nothing else: `mycelium hook claude|codex`") from None


@command(
    "hook", """echo '{"hook_event_name":"SessionStart","session_id":"s1"}' | mycelium hook claude""", cls=_NeverExitsTwo
)
@click.argument("host", type=click.Choice(["claude", "codex"]))
def hook_command(host: str) -> None:
    """Answer a hook of Claude Code or Codex, from its JSON on stdin.

    It gives the prompt at a session's start and logs the host's events. A failure goes to stderr, and it still exits 0.
    """
    from mycelium.hosts import hook, hook_events

    signal.signal(signal.SIGALRM, _give_up)
    # It goes off again, since an option's failure is passed over and the next may stall too.
    signal.setitimer(signal.ITIMER_REAL, _HOOK_SECONDS, 0.5)
    try:
        if reply := hook.answer(hook_events.parse(host, streams.read_input(NOTE_BYTES)), streams.hint):
            streams.json(reply)
    except (MyceliumError, OSError) as error:
        streams.say(f"mycelium hook: {error}")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _give_up(*_: object) -> None:
    raise MyceliumError(f"gave up after {_HOOK_SECONDS} s, so as not to hold up the host")


@command("mcp", "mycelium mcp")
def mcp_command() -> None:
    """Serve the agent's commands as MCP tools, on stdin and stdout.

    `mycelium install HOST --mcp` tells a host to start it.
    """
    if os.isatty(0):
        streams.hint("waiting for an MCP client on stdin; end with Ctrl-D")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the SDK would go on waiting for stdin; changes are crash-safe
    from mycelium.hosts import mcp_server

    mcp_server.serve()
