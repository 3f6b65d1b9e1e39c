"""A hook's input, and the portable event that it stands for: metadata, never content."""

import json  # orjson refuses the half of an emoji that JavaScript leaves when it cuts a string
from typing import Any, NamedTuple

from mycelium import __version__
from mycelium.journal import identity, limits, text
from mycelium.journal.errors import BadInput

AGENTS = {"claude": identity.CLAUDE, "codex": identity.CODEX}  # also the `harness` of events

_WAITED_FOR = {"timeout": 10}
_IN_BACKGROUND = {"timeout": 10, "async": True}  # so that tool calls pay nothing
_IN_BOTH: dict[str, dict[str, Any]] = {
    "SessionStart": _WAITED_FOR,
    "SubagentStart": _WAITED_FOR,
    "UserPromptSubmit": _WAITED_FOR,
    "PreToolUse": _WAITED_FOR,
    "PostToolUse": _WAITED_FOR,
    "Stop": _WAITED_FOR,
    "PreCompact": _WAITED_FOR,
    "SessionEnd": {"timeout": 3},
}
# For each host, the events that `install` hooks, with the handler's settings.
INSTALLED = {
    "claude": _IN_BOTH | dict.fromkeys(("PreToolUse", "PostToolUse", "PostToolUseFailure"), _IN_BACKGROUND),
    "codex": _IN_BOTH,  # its documented format has no `async`
}

_START_OPS = {"resume": "session_resume", "clear": "session_new", "fork": "session_fork", "compact": ""}
_OPS = {
    "UserPromptSubmit": "turn_start",
    "Stop": "turn_end",
    "PreToolUse": "tool_start",
    "PostToolUse": "tool_end",
    "PostToolUseFailure": "tool_end",
    "PreCompact": "compaction",
    "SessionEnd": "session_shutdown",
}
_LABEL_CHARS = 200


class Hook(NamedTuple):
    host: str
    fields: dict[str, Any]

    @property
    def name(self) -> str:
        return self.label("hook_event_name")

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return value if isinstance(value, str) else ""

    def label(self, key: str) -> str:
        """The model makes up call ids and can make up tool names, of any length."""
        return text.one_line(self.text(key)[:_LABEL_CHARS])[:_LABEL_CHARS]


def parse(host: str, data: bytes) -> Hook:
    limits.check_size("the hook's input", len(data), limits.NOTE_BYTES)
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"stdin is not a hook's JSON ({error}); a host runs this after `mycelium install`") from None
    if not isinstance(fields, dict) or not Hook(host, fields).name:
        raise BadInput("stdin has no hook_event_name; a host runs this after `mycelium install`")
    return Hook(host, fields)


def portable(hook: Hook) -> tuple[str, dict[str, Any]] | None:
    """The op and payload to log, if any."""
    is_start = hook.name == "SessionStart"
    op = _START_OPS.get(hook.text("source"), "session_startup") if is_start else _OPS.get(hook.name)
    if not op:
        return None
    details: dict[str, Any]
    if op.startswith("tool_"):
        details = {
            "tool_call_id": hook.label("tool_use_id") or "unknown",
            "tool_name": hook.label("tool_name") or "unknown",
        }
        details |= _outcome(hook) if op == "tool_end" else {}
    elif op in ("compaction", "session_shutdown"):
        details = {"reason": hook.label("trigger") or hook.label("reason")}
    else:
        details = {"model": hook.label("model")}
    known = {key: value for key, value in details.items() if value not in ("", None)}
    return op, {"harness": AGENTS[hook.host], "adapter_version": __version__, **known}


def _outcome(hook: Hook) -> dict[str, Any]:
    duration, response = hook.fields.get("duration_ms"), hook.fields.get("tool_response")
    printed = [response.get("stdout"), response.get("stderr")] if isinstance(response, dict) else [response]
    sizes = [len(part) for part in printed if isinstance(part, str)]
    return {
        # Codex has one event for both outcomes, and no field that tells them apart.
        "is_error": hook.name == "PostToolUseFailure" if hook.host == "claude" else None,
        "duration_ms": round(duration) if isinstance(duration, int | float) and 0 <= duration < 1e15 else None,
        "output_chars": sum(sizes) if sizes else None,
    }
