"""Claude Code and Codex, which take the same things in different places."""

import os
import shlex

from mycelium.api import Journal
from mycelium.hosts import homes, hook_events, sandbox
from mycelium.hosts.install import owned, steps, unpacking
from mycelium.hosts.install.documents import Config, Document
from mycelium.hosts.install.draft import Draft
from mycelium.hosts.install.steps import Step
from mycelium.journal import disk, locate

# Codex starts an MCP server with almost no environment, and these choose the journal and the identity.
_FORWARDED = ["MYCELIUM_MOUNT", "MYCELIUM_AGENT_ID", "MYCELIUM_SESSION_ID", "PI_CODING_AGENT_DIR", "XDG_CONFIG_HOME"]


def claude(draft: Draft) -> None:
    settings = draft.config(f"{draft.home}/settings.json")
    draft.save(settings, _hooks(draft, settings), _roots(draft, settings))
    state = draft.config(homes.claude_state_file())
    draft.save(state, draft.server(state, "mcpServers", type="stdio"))
    _pointer(draft, f"{draft.home}/CLAUDE.md", draft.is_installing)
    _skills(draft, f"{draft.home}/skills")
    if draft.is_installing and settings.data.get("disableAllHooks") is True:
        draft.notes.append(f"No hook runs while {settings.path} has disableAllHooks.")


def codex(draft: Draft) -> None:
    hooks, config = draft.config(f"{draft.home}/hooks.json"), draft.config(f"{draft.home}/config.toml")
    draft.save(hooks, _hooks(draft, hooks))
    draft.save(config, _roots(draft, config), draft.server(config, "mcp_servers", env_vars=_FORWARDED))
    usual, override = f"{draft.home}/AGENTS.md", f"{draft.home}/AGENTS.override.md"
    without_ours = Document(override)
    owned.pointer(without_ours, None)
    in_force = override if without_ours.source.strip() else usual  # an override hides the file beside it
    for path in (usual, override):
        _pointer(draft, path, draft.is_installing and path == in_force)
    if draft.is_installing or "codex" not in draft.other_hosts:  # every Codex home reads this folder
        _skills(draft, os.path.expanduser("~/.agents/skills"))
    if draft.is_installing:
        draft.notes += _codex_notes(config)


def _codex_notes(config: Config) -> list[str]:
    notes = ["Codex skips a new or changed hook until you trust it: type /hooks there."]
    features = config.get(("features",), dict)
    if features.get("hooks", features.get("codex_hooks")) is False:
        notes.append(f"No hook runs while {config.path} turns hooks off under [features].")
    if config.data.get("sandbox_mode") == "read-only":
        notes.append("While sandbox_mode is read-only, commands can read the journal but not change it.")
    if "default_permissions" in config.data:
        notes.append("You use a permissions profile (default_permissions): let it write to the journal too.")
    return notes


def _hooks(draft: Draft, config: Config) -> str:
    # Codex ties its trust to a hook's definition, so this stays the same from release to release.
    command = {"type": "command", "command": shlex.join([draft.program, "hook", draft.host])}
    events = hook_events.INSTALLED[draft.host] if draft.is_installing else {}
    wanted = {event: command | settings for event, settings in events.items()}
    return owned.hooks(config, draft.host, wanted, draft.receipt.programs)


def _roots(draft: Draft, config: Config) -> str:
    """The global journal lies outside every project; a project's, outside its subfolders and linked worktrees."""
    keys = sandbox.WRITABLE_ROOTS[draft.host]
    if not draft.is_installing:
        return owned.roots(config, keys, [], draft.receipt.roots)
    here = locate.find()
    journals = [here] if here.scope == "mount" else [locate.find("/"), here]
    stores = {(journal := Journal(location)).path: journal.store for location in journals}
    for root, store in stores.items():
        if not os.path.isdir(root):  # a sandboxed command could not make it
            draft.steps.append(Step(f"create the journal's folder {root}", store.create_root))
        if root not in config.get(keys, list) + draft.receipt.roots:
            draft.receipt.roots.append(root)
    return owned.roots(config, keys, stores, [])


def _pointer(draft: Draft, path: str, is_wanted: bool) -> None:
    document = Document(path)
    draft.save(document, owned.pointer(document, draft.program if is_wanted else None))


def _skills(draft: Draft, folder: str) -> None:
    """Links, not copies: Pi reads Codex's skill folder too, and reports two files of one skill as a clash."""
    source = f"{unpacking.folder()}/skills"
    wanted = unpacking.skills() if draft.is_installing else []
    for name in dict.fromkeys([*wanted, *disk.names_in(folder)]):
        path = f"{folder}/{name}"
        is_ours = steps.target_of(path) == f"{source}/{name}"
        if name not in wanted:
            draft.steps += [steps.unlink(path)] if is_ours else []
        elif not os.path.lexists(path):
            draft.steps.append(steps.link(path, f"{source}/{name}"))
        elif not is_ours:
            draft.notes.append(f"{path} is not ours and stays as it is, so our skill of that name is not installed.")
