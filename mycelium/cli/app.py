"""The command table, and the one place where an error becomes a message and an exit code."""

import importlib
import os
from collections.abc import Sequence

import click

from mycelium import __version__
from mycelium.cli import streams
from mycelium.cli.command import CONTEXT_SETTINGS, REFUSED
from mycelium.journal.errors import BadInput, Conflict, MyceliumError, Refused, StorageError

# By tier, each command and the module that holds it as `<name>_command`. A module is imported only when needed.
TIERS = {
    "Everyday": {
        "read": "reading",
        "write": "changing",
        "append": "changing",
        "edit": "changing",
        "ls": "reading",
        "grep": "reading",
        "search": "searching",
    },
    "Occasional": {"glob": "reading", "rm": "changing", "mv": "changing", "history": "history", "restore": "changing"},
    "Metadata": {"log": "metadata", "evolve": "metadata"},
    "For people": {
        "init": "setup",
        "doctor": "care",
        "watch": "session",
        "import": "importing",
        "forget": "care",
        "sync": "syncing",
        "report": "reporting",
        "config": "options",
        "install": "installing",
        "uninstall": "installing",
    },
    "For hosts": {
        "prompt": "setup",
        "serve": "session",
        "hook": "hosting",
        "mcp": "hosting",
        "peers": "options",
        "capture": "options",
    },
}
MODULES = {name: module for tier in TIERS.values() for name, module in tier.items()}
AGENT_COMMANDS = [name for tier in ("Everyday", "Occasional", "Metadata") for name in TIERS[tier]]

_EXIT_CODES = {BadInput: 2, Refused: REFUSED}
_CONFLICT, _INTERRUPTED, _PIPE_CLOSED = 64, 130, 141
_OTHER_NAMES = {
    "read": ("cat", "show", "get"),
    "write": ("save",),
    "append": ("add", "remember"),
    "ls": ("list",),
    "search": ("find", "recall"),
    "rm": ("delete", "remove"),
    "mv": ("move", "rename"),
    "history --patch": ("diff",),
    "restore": ("undo",),
    "doctor": ("status",),
    "--version": ("version",),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for tier, names in TIERS.items():
            with formatter.section(tier):
                formatter.write_dl([(name, found.get_short_help_str(70)) for name in names if (found := load(name))])


def load(name: str) -> click.Command | None:
    if name not in MODULES:
        return None
    module = importlib.import_module(f"mycelium.cli.{MODULES[name]}")
    found: click.Command = getattr(module, f"{name}_command")
    return found


@click.group(
    cls=_Commands,
    context_settings=CONTEXT_SETTINGS,
    epilog="`mycelium COMMAND --help` shows a command's options and a real call.",
)
@click.version_option(__version__, message="mycelium %(version)s")
def mycelium() -> None:
    """Persistent memory for coding agents: a folder of notes, safe changes and a searchable log."""


def run(arguments: Sequence[str]) -> int:
    """Carry out one command line. Returns the exit code."""
    speaker = f"mycelium {arguments[0]}" if arguments and arguments[0] in MODULES else "mycelium"
    try:
        return _invoke(list(arguments))
    except Conflict as conflict:
        streams.conflict(conflict.envelope)
        return _CONFLICT
    except MyceliumError as error:
        return _fail(speaker, error)
    except click.ClickException as error:
        streams.say(f"{speaker}: {_usage_message(error)}")
        return error.exit_code
    except BrokenPipeError:
        return _PIPE_CLOSED
    except OSError as error:
        return _fail(speaker, StorageError.of(error))
    except MemoryError:
        streams.say(f"{speaker}: out of memory; narrow the request")
        return 1
    except (KeyboardInterrupt, click.Abort):
        return _INTERRUPTED


def _fail(speaker: str, error: MyceliumError) -> int:
    from mycelium.hosts import sandbox

    streams.say("; ".join(filter(None, [f"{speaker}: {error}", sandbox.advice(error)])))
    return next((code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)), 1)


def _invoke(arguments: list[str]) -> int:
    if instruction := os.environ.get("_MYCELIUM_COMPLETE"):
        from mycelium.cli import completion

        return completion.answer(mycelium, instruction)
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:2], "--help"]
    if arguments and not arguments[0].startswith("-") and arguments[0] not in MODULES:
        raise BadInput(_unknown_command(arguments[0]))
    # A command is entered directly, as the group has nothing to add but time.
    found = load(arguments[0]) if arguments else None
    entered, name, rest = (
        (found, f"mycelium {arguments[0]}", arguments[1:]) if found else (mycelium, "mycelium", arguments)
    )
    try:
        with entered.make_context(name, rest) as context:
            entered.invoke(context)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.exceptions.Exit as done:
        return done.exit_code
    return 0


def _unknown_command(name: str) -> str:
    from difflib import get_close_matches

    guess = next((ours for ours, others in _OTHER_NAMES.items() if name in others), None)
    guess = guess or next(iter(get_close_matches(name[:40], MODULES)), None)
    return f"unknown command {name[:40]!r}; " + (f"did you mean `{guess}`?" if guess else "see `mycelium --help`")


def _usage_message(error: click.ClickException) -> str:
    """The cause and a call that works, on one line."""
    cause = " ".join(error.format_message().split()).rstrip(".")[:400]
    command = getattr(getattr(error, "ctx", None), "command", None)
    examples = getattr(command, "examples", None)
    return f"{cause}; for example: {examples[0]}" if examples else f"{cause}; see `mycelium --help`"
