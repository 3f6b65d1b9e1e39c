"""What to tell an agent whose write was refused by its host's sandbox."""

import os

from mycelium.journal.errors import NOT_PERMITTED, MyceliumError, StorageError

# For each host, where its settings list the folders that sandboxed commands may write to.
WRITABLE_ROOTS = {
    "claude": ("sandbox", "filesystem", "allowWrite"),
    "codex": ("sandbox_workspace_write", "writable_roots"),
}
_SIGNS = {
    "claude": ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID"),
    "codex": ("CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"),
}
_PLACES = {"claude": "Claude Code's settings.json", "codex": "Codex's config.toml"}


def advice(error: MyceliumError) -> str:
    """The setting that would allow the write. Empty unless it was refused while running under such a host."""
    if not isinstance(error, StorageError) or error.errno not in NOT_PERMITTED:
        return ""
    remedies = [
        f"add the journal's folder to {'.'.join(WRITABLE_ROOTS[host])} in {_PLACES[host]} "
        f"(`mycelium install {host}` does)"
        for host, signs in _SIGNS.items()
        if any(map(os.environ.get, signs))
    ]
    return f"if the sandbox refused this, ask the user to {', or '.join(remedies)}" if remedies else ""
