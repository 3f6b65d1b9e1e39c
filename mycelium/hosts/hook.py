"""One hook call from Claude Code or Codex: log its event, and say what the model should be told."""

import os
from typing import TYPE_CHECKING

import orjson

from mycelium.api import Journal
from mycelium.hosts import detached, hook_events, options
from mycelium.hosts.hook_events import Hook
from mycelium.journal import identity, locate, remarks, settings, text
from mycelium.journal.errors import MyceliumError
from mycelium.journal.store import Notify
from mycelium.journal.terms import Terms

if TYPE_CHECKING:
    from mycelium.hosts.capture import Conversation

# Claude Code moves more than 10,000 characters to a file; Codex, more than 2,500 tokens, reckoned at 4 bytes each.
_CONTEXT_BYTES = 9500
# Claude Code gives all hooks at a session's end 1.5 s together.
_WRITE_WAIT_SECONDS = 0.5
_PROMPT_WAIT_SECONDS = 4.0  # a long log may need indexing first, which then goes on for the next call
_LOCK_SECONDS = 30.0  # for the child that goes on alone
_STARTS = ("SessionStart", "SubagentStart")
_FILE_TOOLS = {"Read": "file_path", "Edit": "file_path", "Write": "file_path", "Grep": "path", "Glob": "path"}
_MESSAGE_CHARS = 1000
_SLOW = "You have a memory that outlasts this session. Run `mycelium prompt` to read its guide before you start work."


def answer(hook: Hook, notify: Notify) -> dict[str, object]:
    """What to print for the host, often nothing. It holds only keys that both hosts know."""
    problems: list[str] = []
    try:
        context = _handle(hook, problems.append)
    except Exception as error:
        problems.append(detached.describe(error))
        context = _unavailable(problems[-1]) if hook.name in _STARTS else ""
    problems = list(dict.fromkeys(problems))
    for problem in problems:
        notify(problem)
    reply: dict[str, object] = {}
    if context:
        reply["hookSpecificOutput"] = {"hookEventName": hook.name, "additionalContext": context}
    if problems and hook.name == "SessionStart":  # hosts hide a hook's stderr, and once a session is enough
        reply["systemMessage"] = text.summary(f"mycelium: {'; '.join(problems)}", _MESSAGE_CHARS)
    return reply


def _handle(hook: Hook, notify: Notify) -> str:
    if hook.name not in hook_events.INSTALLED["claude"]:
        return ""
    # Claude Code's `cwd` follows the agent's `cd`, but a session keeps one journal.
    folder = (hook.host == "claude" and os.environ.get("CLAUDE_PROJECT_DIR")) or hook.text("cwd") or "."
    journal = _journal(hook, locate.find(folder), notify)
    if event := hook_events.portable(hook):
        try:
            detached.run(journal.store, lambda: _record(hook, journal, folder, *event), _WRITE_WAIT_SECONDS)
        except MyceliumError as error:  # a journal that cannot be written can still be read
            notify(str(error))
    if hook.name == "UserPromptSubmit":
        return options.before_prompt(journal, hook.text("prompt").encode(errors="replace").decode())
    if hook.name == "PostToolUse":
        return _after_tool(hook, journal)
    return _at_start(hook, journal, folder) if hook.name in _STARTS else ""


def _journal(hook: Hook, location: locate.Location, notify: Notify) -> Journal:
    """Under the identity that the agent's own commands have."""
    agent, session = os.environ.get("MYCELIUM_AGENT_ID"), os.environ.get("MYCELIUM_SESSION_ID")
    # These come from the shell of an agent that started this one. Only in Claude Code can we give commands others.
    if hook.host == "claude" and agent in (identity.PI, identity.CLAUDE):
        agent = session = None
    return Journal(
        location,
        agent_id=agent or hook_events.AGENTS[hook.host],
        session_id=session or hook.label("session_id"),
        notify=notify,
        lock_timeout=_LOCK_SECONDS,
    )


def _record(hook: Hook, journal: Journal, folder: str, op: str, payload: object) -> None:
    """Log an event, and make the other writes that it calls for."""
    remarks.log(journal.store, [remarks.prepare(op, "", orjson.dumps(payload), Terms())])
    if hook.name == "SessionStart":
        from mycelium.journal import seed

        seed.plant(journal.store)
    elif hook.name in ("PreCompact", "SessionEnd") and os.path.isfile(path := hook.text("transcript_path")):

        def read() -> "Conversation":
            from mycelium.hosts import transcripts

            return transcripts.read(hook.host, path, journal.store.identity.session_id, folder, journal.store.notify)

        options.keep_conversation(journal, read)


def _at_start(hook: Hook, journal: Journal, folder: str) -> str:
    from mycelium.hosts import prompt

    is_session = hook.name == "SessionStart"
    if is_session and hook.host == "claude":
        _export(journal)
    guide: str = detached.run(journal.store, lambda: prompt.compose(journal.store), _PROMPT_WAIT_SECONDS) or _SLOW
    context = guide + _how_to_run()
    if not is_session:
        return context
    room, is_compacted = _CONTEXT_BYTES - len(context.encode()) - 2, hook.text("source") == "compact"
    try:
        extra = options.at_session_start(journal, folder, hook.host, room, compacted=is_compacted)
        if hook.host == "claude" and settings.is_on(journal.store, "peers"):
            from mycelium.hosts import hook_peers

            hook_peers.begin(journal.store, folder, extra, is_resumed=hook.text("source") == "resume")
    except Exception as error:  # no option is worth the prompt
        journal.store.notify(detached.describe(error))
        return context
    return f"{context}\n\n{_within_bytes(extra, room)}" if extra else context


def _after_tool(hook: Hook, journal: Journal) -> str:
    given = hook.fields.get("tool_input")
    is_file_tool = hook.host == "claude" and hook.text("tool_name") in _FILE_TOOLS and isinstance(given, dict)
    path = is_file_tool and given and given.get(_FILE_TOOLS[hook.text("tool_name")])
    # A subagent's context is thrown away, and with it a project's one turn to be shown.
    if not path or not isinstance(path, str) or hook.text("agent_id") or not settings.is_on(journal.store, "peers"):
        return ""
    from mycelium.hosts import hook_peers

    return hook_peers.touched(journal.store, os.path.join(hook.text("cwd"), path), _CONTEXT_BYTES)


def _within_bytes(extra: str, room: int) -> str:
    """The options count characters, which may take three bytes each. The peers come last, and give way."""
    if len(extra.encode()) <= room:
        return extra
    ending = "\n(cut to fit; `mycelium peers` shows the rest)\n</mycelium-peers>"
    start = extra.encode()[: max(0, room - len(ending))].decode(errors="ignore")
    return start + ending if "<mycelium-peers>" in start else ""


def _export(journal: Journal) -> None:
    """Claude Code runs this file before each shell command, which so gets the session's journal and identity."""
    import shlex

    from mycelium.journal import disk

    if path := os.environ.get("CLAUDE_ENV_FILE"):
        agent, session = journal.store.identity
        values = {"MYCELIUM_MOUNT": journal.path, "MYCELIUM_AGENT_ID": agent, "MYCELIUM_SESSION_ID": session}
        lines = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in values.items())
        try:
            disk.append_lines(os.path.realpath(path), os.fsencode(lines), [])
        except OSError as error:
            journal.store.notify(f"CLAUDE_ENV_FILE was not written: {error}")


def _how_to_run() -> str:
    import shlex
    import shutil

    from mycelium.hosts import homes

    found, program = shutil.which("mycelium"), homes.program()
    if found and os.path.realpath(found) == os.path.realpath(program):
        return ""
    return f"\nHere, run `mycelium` as: {text.one_line(shlex.quote(program))}"


def _unavailable(cause: str) -> str:
    from mycelium.hosts import quoting

    cause = quoting.label(text.clip(cause, _MESSAGE_CHARS))
    return f"Your memory, Mycelium, could not be loaded ({cause}). Run `mycelium prompt` to try again.{_how_to_run()}"
