"""What `install` and `uninstall` would do. Planning changes nothing, so a refusal leaves every file as it was."""

from mycelium.hosts import homes
from mycelium.hosts.install import hooked, pi
from mycelium.hosts.install.draft import Draft
from mycelium.hosts.install.steps import Plan
from mycelium.journal import locate

_HOSTS = {
    "pi": (locate.pi_agent_folder, pi.pi),
    "claude": (homes.claude, hooked.claude),
    "codex": (homes.codex, hooked.codex),
}


def plan(host: str, *, is_installing: bool, with_mcp: bool = False) -> Plan:
    home, fill = _HOSTS[host]
    draft = Draft(host, home(), is_installing=is_installing, with_mcp=with_mcp)
    fill(draft)
    return draft.plan()
