"""Who is acting. The agent id names a log file, so it is checked before anything changes."""

import os
from typing import NamedTuple

from mycelium.journal import clock, limits
from mycelium.journal.errors import MyceliumError

EXTERNAL = "external"  # the author of a hand edit
PI, CLAUDE, CODEX = "pi-agent", "claude-code", "codex"  # the default agent id in each host
_SESSION_VARIABLES = {"PI_SESSION_ID": PI, "CLAUDE_CODE_SESSION_ID": CLAUDE, "CODEX_THREAD_ID": CODEX}


class Identity(NamedTuple):
    agent_id: str
    session_id: str

    def check(self) -> None:
        if not is_valid_agent_id(self.agent_id):
            raise MyceliumError(
                f"invalid agent id {self.agent_id[:140]!r}; set MYCELIUM_AGENT_ID to at most 128 letters, digits, "
                "'.', '_' or '-', not starting with '.'"
            )
        limits.check_text("the session id", self.session_id, limits.LABEL_BYTES)


def is_valid_agent_id(name: str) -> bool:
    plain = name.isascii() and all(char.isalnum() or char in "._-" for char in name)
    return plain and 0 < len(name) <= 128 and not name.startswith(".")


def current(agent_id: str | None = None, session_id: str | None = None) -> Identity:
    """What was given, else our own variables, else those that the host sets."""
    host_agent = CLAUDE if os.environ.get("CLAUDECODE") else "agent"
    host_session = None
    for variable, agent in _SESSION_VARIABLES.items():
        if os.environ.get(variable):
            host_agent, host_session = agent, os.environ[variable]
            break
    return Identity(
        agent_id or os.environ.get("MYCELIUM_AGENT_ID") or host_agent,
        session_id or os.environ.get("MYCELIUM_SESSION_ID") or host_session or f"auto-{clock.ulid(clock.now())}",
    )
