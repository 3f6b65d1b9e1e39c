"""Calling `mycelium hook` as Claude Code or Codex would."""

import json
import os
from dataclasses import dataclass
from typing import Any

from tests.support.cli import Cli, Result


@dataclass(frozen=True)
class Host:
    name: str
    cli: Cli
    session: str = "0199aaaa-session"

    @property
    def agent(self) -> str:
        return {"claude": "claude-code", "codex": "codex"}[self.name]

    def __call__(self, event: str, *, settle: bool = True, **fields: Any) -> Result:
        """With `settle`, also wait for the child that a hook leaves to finish its writes on a busy machine."""
        common = {"session_id": self.session, "transcript_path": None, "cwd": str(self.cli.cwd)}
        sent = json.dumps({**common, "hook_event_name": event, **fields}).encode()
        bare = self.cli.with_env(MYCELIUM_AGENT_ID="", MYCELIUM_SESSION_ID="")
        ended, inherited = os.pipe()
        with open(ended, "rb") as until_all_end, bare.start("hook", self.name, pass_fds=[inherited]) as hook:
            os.close(inherited)
            stdout, stderr = hook.communicate(sent)
            if settle:
                until_all_end.read()
        assert (hook.returncode, b"Traceback" in stderr, b"unexpected" in stderr) == (0, False, False), stderr
        return Result(0, stdout, stderr)

    def context(self, event: str, **fields: Any) -> str:
        """What the model is told. Codex's schema allows no other keys."""
        done = self(event, **fields)
        if not done.stdout:
            return ""
        assert list(done.json) == ["hookSpecificOutput"], done.json
        context = done.json["hookSpecificOutput"]["additionalContext"]
        assert done.json["hookSpecificOutput"] == {"hookEventName": event, "additionalContext": context}
        assert len(context.encode()) < 10_000
        return str(context)
