"""Shell completion. click's own scripts would put `a $(b).md` on bash's line unquoted, and cut `a,b.md` in fish."""

import os
import re

import click
from click import shell_completion

from mycelium.journal.errors import BadInput

VARIABLE = "_MYCELIUM_COMPLETE"
_INSTRUCTIONS = [f"{shell}_{verb}" for shell in ("bash", "zsh", "fish") for verb in ("source", "complete")]
_BASH_ESCAPES = {"": (r"[^\w./-]", r"\\\g<0>"), "'": ("'", r"'\\''"), '"': (r'["$`\\]', r"\\\g<0>")}


class _Bash(shell_completion.BashComplete):
    source_template = """\
%(complete_func)s() {
    local IFS=$'\\n' line
    COMPREPLY=()
    while read -r line; do
        case $line in
        dir,*) compopt -o dirnames ;;
        file,*) compopt -o default ;;
        plain,*) COMPREPLY+=("${line#plain,}") ;;
        esac
    done < <(env COMP_WORDS="${COMP_WORDS[*]}" COMP_CWORD="$COMP_CWORD" %(complete_var)s=bash_complete %(prog_name)s)
}
complete -o nosort -F %(complete_func)s %(prog_name)s
"""

    def format_completion(self, item: shell_completion.CompletionItem) -> str:
        """Bash inserts an answer as it is, inside whichever quote the person has opened."""
        opened = os.environ["COMP_WORDS"].split("\n")[int(os.environ["COMP_CWORD"]) :][:1]
        special, escaped = _BASH_ESCAPES.get("".join(opened)[:1], _BASH_ESCAPES[""])
        return f"{item.type},{re.sub(special, escaped, item.value)}"


class _Fish(shell_completion.FishComplete):
    source_template = shell_completion.FishComplete.source_template.replace('split ","', 'split --max 1 ","')


def answer(commands: click.Command, instruction: str) -> int:
    if instruction not in _INSTRUCTIONS:
        raise BadInput(f"{VARIABLE} is {instruction[:40]!r}; set it to bash_source, zsh_source or fish_source")
    shell_completion.add_completion_class(_Bash)
    shell_completion.add_completion_class(_Fish)
    return shell_completion.shell_complete(commands, {}, "mycelium", VARIABLE, instruction)
