"""What the commands share: how arguments are read, common options, and the journal to work on."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from mycelium.api import Journal
from mycelium.cli import streams
from mycelium.journal.errors import MyceliumError

F = TypeVar("F", bound=Callable[..., Any])

REFUSED = 65  # the exit code
CONTEXT_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
_SWITCH_VALUES = dict.fromkeys(("1", "t", "true"), True) | dict.fromkeys(("0", "f", "false"), False)


class Command(click.Command):
    """A command whose help shows real calls, and which also takes the Go tool's `--switch=true` and `--`."""

    def __init__(self, *args: Any, examples: tuple[str, ...], implied: str, seeks_text: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.examples = examples
        self._implied = implied
        self._seeks_text = seeks_text

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            formatter.write("".join(f"  {example}\n" for example in self.examples))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        is_switch = {name: option.is_flag for option in options for name in option.opts}
        flags: list[str] = []
        positionals: list[str] = []
        words, is_past_dashes = iter(args), False
        for word in words:
            name, equals, value = word.partition("=")
            if word == "--":
                # In Go it protects one word and elsewhere all, so after it only our own options count as options.
                positionals += [protected for protected in [next(words, None)] if protected is not None]
                is_past_dashes = True
            elif not _is_like_option(word, is_switch) or (is_past_dashes and name not in is_switch):
                positionals.append(word)
            elif self._implied and all(letter in self._implied or is_switch.get("-" + letter) for letter in word[1:]):
                flags += ["-" + letter for letter in word[1:] if letter not in self._implied]
            elif equals and is_switch.get(name) and value.lower() in _SWITCH_VALUES:
                flags += [name] * _SWITCH_VALUES[value.lower()]
            elif is_switch.get(word if word.startswith("--") else _last_in_cluster(word, is_switch), True):
                flags.append(word)
            elif (following := next(words, None)) is not None:
                flags += [word, following]
            else:
                return super().parse_args(ctx, [*positionals, *flags, word])  # for click to report or complete
        try:
            return super().parse_args(ctx, [*flags, "--", *positionals] if positionals else flags)
        except click.NoSuchOption as error:
            if self._seeks_text and not positionals:
                raise click.UsageError(
                    f"no option {error.option_name}; to find it as text, put `--` first", ctx
                ) from error
            raise


def _is_like_option(word: str, is_switch: dict[str, bool]) -> bool:
    """Notes are full of `- item` and `-> next`, which no option resembles."""
    if not word.startswith("-"):
        return False
    name = word.partition("=")[0]
    return word[:2] in is_switch or (name.lstrip("-")[:1].isalpha() and " " not in name)


def _last_in_cluster(word: str, is_switch: dict[str, bool]) -> str:
    """`-iC` ends in `-C`, which takes the next word. `-C2` has its value already."""
    return "-" + word[-1] if all(is_switch.get("-" + letter) for letter in word[1:-1]) else ""


def command(
    name: str, *examples: str, implied: str = "", seeks_text: bool = False, cls: type[Command] = Command
) -> Callable[[Callable[..., None]], click.Command]:
    """Declare a command. A usage error quotes the first example.

    `implied` holds the letters of a Unix namesake's switches that are always in force here, and so are passed over.
    With `seeks_text`, an unknown option may be the text to find, and the error says how to give that.
    """
    return click.command(
        name, cls=cls, examples=examples, implied=implied, seeks_text=seeks_text, context_settings=CONTEXT_SETTINGS
    )


def journal() -> Journal:
    opened = Journal(notify=streams.hint)
    opened.store.may_fork = True
    return opened


def _complete_path(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    try:
        opened = Journal()
        found = [path for path in opened.ls(typed.rpartition("/")[0]).paths if path.startswith(typed)]
        # A shell adds a space after a lone answer, so a lone folder is offered with what it holds.
        if len(found) == 1 and found[0].endswith("/"):
            found += opened.ls(found[0]).paths
    except MyceliumError:
        return []
    return found


def path_argument(name: str = "path", **settings: Any) -> Callable[[F], F]:
    return click.argument(name, shell_complete=_complete_path, **settings)


def path_option(meaning: str) -> Callable[[F], F]:
    return click.option("--path", default="", metavar="PATH", shell_complete=_complete_path, help=meaning)


def since_option(what: str, more: str = "") -> Callable[[F], F]:
    meaning = f"Only {what} since a date, a time or an age such as 7d.{more}"
    return click.option("--since", default="", metavar="WHEN", help=meaning)


def format_option() -> Callable[[F], F]:
    choice = click.Choice(["text", "json"])
    return click.option("--format", "form", type=choice, default="text", help="Output format (text).")


def limit_option(default: int, what: str, *, short: bool = True) -> Callable[[F], F]:
    names = ["--limit", "-n"] if short else ["--limit"]
    return click.option(*names, type=int, default=default, metavar="N", help=f"At most N {what} ({default:,}).")


def rationale_option(function: F) -> F:
    return click.option("--rationale", default="", metavar="TEXT", help="Why, for the log.")(function)


def allow_secret_option(function: F) -> F:
    return click.option("--allow-secret", is_flag=True, help="Store text even if it looks like a credential.")(function)
