"""What the hosts are called, where they keep their files, and how one should start this program."""

import os
import sys

from mycelium.journal.userconfig import host_folder

NAMES = {"pi": "Pi", "claude": "Claude Code", "codex": "Codex"}


def claude() -> str:
    return host_folder("CLAUDE_CONFIG_DIR", "~/.claude")


def claude_state_file() -> str:
    """It holds the user's MCP servers and trusted projects, and by default lies beside the home, not in it."""
    return os.path.join(host_folder("CLAUDE_CONFIG_DIR", "~"), ".claude.json")


def codex() -> str:
    return host_folder("CODEX_HOME", "~/.codex")


def program() -> str:
    """A path to this program that outlasts an upgrade, which the single file's cache does not."""
    if getattr(sys, "frozen", False):
        return os.path.abspath(os.environ.get("MYCELIUM_LAUNCHER") or sys.executable)
    if os.path.basename(sys.argv[0]) == "mycelium":
        return os.path.realpath(sys.argv[0])  # a Pi session's link to it ends with the session
    import sysconfig

    return os.path.join(sysconfig.get_path("scripts"), "mycelium")
