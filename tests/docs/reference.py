"""The command reference, made from the help: `python -m tests.docs.reference > docs/commands.md`."""

import click

from mycelium.cli import app

_HEAD = """\
# Commands

This page is generated from the help. [Working with notes](notes.md) explains the everyday commands, and lists
the exit codes.
"""


def page() -> str:
    parts = [_HEAD]
    for tier, names in app.TIERS.items():
        parts.append(f"## {tier}\n")
        for name in names:
            command = app.load(name)
            context = click.Context(
                command, info_name=f"mycelium {name}", terminal_width=100, **command.context_settings
            )
            parts.append(f"### {name}\n\n```text\n{command.get_help(context)}\n```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    print(page(), end="")
