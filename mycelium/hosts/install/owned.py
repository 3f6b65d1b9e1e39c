"""The entries that we own in a host's files. Each function makes a file hold ours as wanted, and touches no other.

Each returns what it did, for the plan, or nothing if the file was right already.
"""

import os
import re
import shlex
from collections.abc import Collection, Mapping
from typing import Any

from mycelium.hosts.install.documents import Config, Document

_BEGIN, _END = "<!-- mycelium:begin -->", "<!-- mycelium:end -->"
_POINTER = """\
## Memory

You have a memory that outlasts this session, shared with other agents: Mycelium. If this session has not yet shown \
you how to use it, run `{program} prompt` and follow what it says."""


def is_our_program(path: object, programs: Collection[str]) -> bool:
    return isinstance(path, str) and (os.path.basename(path) == "mycelium" or path in programs)


def hooks(config: Config, host: str, wanted: Mapping[str, dict[str, Any]], programs: Collection[str]) -> str:
    """`wanted` gives our handler for each event. One that is there keeps its place, and what the user set on it."""

    def is_ours(handler: Any) -> bool:
        try:
            program, *arguments = shlex.split(handler["command"] + "")
        except (KeyError, TypeError, ValueError):
            return False
        return arguments == ["hook", host] and is_our_program(program, programs)

    is_changed = False
    present = [event for event, groups in config.get(("hooks",), dict).items() if isinstance(groups, list)]
    for event in dict.fromkeys([*wanted, *present]):
        missing, kept = wanted.get(event), []
        for group in config.get(("hooks", event), list):
            handlers = group.get("hooks") if isinstance(group, dict) else None
            ours = list(filter(is_ours, handlers)) if isinstance(handlers, list) else []
            if ours and event in wanted:
                missing = None
                for handler in ours:
                    handler["command"] = wanted[event]["command"]
            elif ours:
                group["hooks"] = [handler for handler in group["hooks"] if handler not in ours]
            if not ours or group["hooks"]:
                kept.append(group)
        is_changed |= config.put(("hooks", event), kept + ([{"hooks": [missing]}] if missing else []))
    return ("run our hook on " + ", ".join(wanted) if wanted else "remove our hooks") if is_changed else ""


def has_server(config: Config, table: str, programs: Collection[str]) -> bool:
    entry = config.get((table, "mycelium"), dict)
    return entry.get("args") == ["mcp"] and is_our_program(entry.get("command"), programs)


def server(config: Config, table: str, wanted: dict[str, Any], programs: Collection[str]) -> str:
    """The MCP entry. An empty `wanted` removes it."""
    keys = (table, "mycelium")
    present = config.get(keys, dict)
    if present and not has_server(config, table, programs):
        if wanted:
            raise config.fault("has an MCP server named mycelium that is not ours", "rename or remove that")
        return ""
    entry = {**wanted, **present, "command": wanted["command"]} if wanted else {}
    return f"{'add' if wanted else 'remove'} the MCP server mycelium" if config.put(keys, entry) else ""


def roots(config: Config, keys: tuple[str, ...], add: Collection[str], remove: Collection[str]) -> str:
    present = config.get(keys, list)
    added, removed = [root for root in add if root not in present], [root for root in remove if root in present]
    config.put(keys, [root for root in present if root not in removed] + added)
    if added:
        return f"let the sandbox write to {' and '.join(added)} ({'.'.join(keys)})"
    return f"remove {' and '.join(removed)} from {'.'.join(keys)}" if removed else ""


def pointer(document: Document, program: str | None) -> str:
    """The marked block in CLAUDE.md or AGENTS.md. Removing it gives back the bytes from before it was added."""
    source = document.source
    marks = list(re.finditer(rf"(?m)^(?:{_BEGIN}|{_END})(?=[ \t]*\r?$)", source))
    if [mark[0] for mark in marks] not in ([], [_BEGIN, _END]):
        raise document.fault(f"must have one {_BEGIN} line and then one {_END} line, or neither")
    block = f"{_BEGIN}\n{_POINTER.format(program=shlex.quote(program))}\n{_END}" if program else ""
    if marks:
        above, below = source[: marks[0].start()], source[marks[1].end() :]
        if not block:
            above = above.removesuffix("\n\n") if not below else above[:-1] if above.endswith("\n\n") else above
            below = re.sub(r"\A[ \t]*\r?\n", "", below)
        document.source = above + block + below
    elif block and source:
        document.source += f"\n{block}\n" if source.endswith("\n") else f"\n\n{block}"
    elif block:
        document.source = f"{block}\n"
    return f"{'add a' if block else 'remove the'} marked pointer to the memory" if document.source != source else ""
