"""`install` and `uninstall` for Claude Code and Codex, against their documented files."""

import json
import os
import pty
import shutil
import subprocess
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.cli import BINARY, INSTALLED, Cli

THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "echo 'mycelium hook claude'"}]}
SAMPLES = {
    ".claude/settings.json": json.dumps(
        {"model": "opus", "hooks": {"Stop": [THEIR_HOOK]}, "sandbox": {"filesystem": {"allowWrite": ["~/é"]}}},
        indent="\t",
    ).replace('"opus"', '"opus", "n":[1.50,123456789012345678901234567890]'),
    ".claude.json": '{"mcpServers":{"other":{"command":"x"}},"half":"\\ud83d"}',
    ".claude/CLAUDE.md": "# Mine\n\nBe brief.",
    ".codex/hooks.json": json.dumps({"hooks": {"Stop": [THEIR_HOOK]}}, indent=4),
    ".codex/config.toml": (
        '# Mine\nmodel = "o9"  # the good one\n\n[sandbox_workspace_write]\nwritable_roots = [\n  "/data",  # big\n]'
        '\n\n[mcp_servers.other]\ncommand = "x"'
    ),
    ".codex/AGENTS.md": "# Mine\n\nBe brief.",
}
SAVED_AS = {
    "plain": lambda text: f"{text}\n".encode(),
    "unended": lambda text: text.encode(),
    "windows": lambda text: f"\ufeff{text}\n".replace("\n", "\r\n").encode(),
}
both_hosts = pytest.mark.parametrize("host", ["claude", "codex"])


@pytest.fixture
def user(cli: Cli) -> Cli:
    return replace(cli, mount=None)


def files(folder: Path) -> dict[str, bytes]:
    found = (path for path in folder.rglob("*") if path.is_file() or path.is_symlink())
    return {str(path.relative_to(folder)): path.read_bytes() if path.is_file() else b"link" for path in found}


def save(home: Path, name: str, content: str | bytes) -> Path:
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    (home / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return home / name


def load(path: Path) -> dict:
    source = path.read_bytes().decode("utf-8-sig")
    return tomllib.loads(source) if path.suffix == ".toml" else json.loads(source)


def global_journal(home: Path) -> str:
    return str(home / ".pi/agent/extensions/pi-mycelium/journal")


def test_claude_gets_hooks_a_writable_root_a_pointer_skills_and_the_server(user: Cli, home: Path) -> None:
    user("install", "claude", "--mcp", "--yes")
    settings = load(home / ".claude/settings.json")
    handler = {"type": "command", "command": f"{INSTALLED} hook claude", "timeout": 10}
    assert settings["hooks"]["SessionStart"] == [{"hooks": [handler]}]
    assert settings["sandbox"] == {"filesystem": {"allowWrite": [global_journal(home)]}}
    assert os.stat(global_journal(home)).st_mode & 0o777 == 0o700
    server = {"type": "stdio", "command": str(INSTALLED), "args": ["mcp"]}
    assert load(home / ".claude.json") == {"mcpServers": {"mycelium": server}}
    assert f"`{INSTALLED} prompt`" in (home / ".claude/CLAUDE.md").read_text()
    assert "name: mycelium-tidy" in (home / ".claude/skills/mycelium-tidy/SKILL.md").read_text()


def test_codex_gets_the_same_and_is_told_about_trust(user: Cli, home: Path, tmp_path: Path) -> None:
    project_journal = user("init").out.strip()
    assert "/hooks" in user("install", "codex", "--mcp", "--yes").out
    config = load(home / ".codex/config.toml")
    assert config["sandbox_workspace_write"]["writable_roots"] == [global_journal(home), project_journal]
    assert config["mcp_servers"]["mycelium"]["args"] == ["mcp"]
    assert "MYCELIUM_MOUNT" in config["mcp_servers"]["mycelium"]["env_vars"]
    assert "PostToolUseFailure" not in load(home / ".codex/hooks.json")["hooks"]
    assert (home / ".agents/skills/mycelium-review/SKILL.md").is_file()


@both_hosts
def test_a_rerun_changes_nothing_and_uninstall_leaves_only_the_journal(user: Cli, home: Path, host: str) -> None:
    user("install", host, "--mcp", "--yes")
    installed = files(home)
    assert "nothing to change" in user("install", host).out
    assert files(home) == installed
    user("write", "a.md", stdin="kept\n")
    user("uninstall", host, "--yes")
    assert [name for name in files(home) if not name.startswith(".pi/agent/extensions/pi-mycelium/journal/")] == []
    assert user("read", "a.md").out == "kept\n"
    assert "nothing to change" in user("uninstall", host).out


@both_hosts
@pytest.mark.parametrize("form", SAVED_AS)
def test_the_users_own_bytes_survive(user: Cli, home: Path, host: str, form: str) -> None:
    before = {name: SAVED_AS[form](text) for name, text in SAMPLES.items() if host in name}
    for name, content in before.items():
        save(home, name, content).chmod(0o640)
    user("install", host, "--mcp", "--yes")
    for name, content in before.items():
        changed = (home / name).read_bytes()
        assert b"mycelium" in changed.replace(b"echo 'mycelium", b"")
        assert changed.count(b"\r\n") == (changed.count(b"\n") if form == "windows" else 0)
        assert (home / name).stat().st_mode & 0o777 == 0o640
        assert (home / f"{name}.mycelium-backup").read_bytes() == content
    user("uninstall", host, "--yes")
    assert {name: (home / name).read_bytes() for name in before} == before
    assert {name: (home / f"{name}.mycelium-backup").read_bytes() for name in before} == before


@pytest.mark.parametrize(
    "source",
    [
        'model = "o9"',
        "sandbox_workspace_write.network_access = true\nmodel = 'o9'\n",
        "sandbox_workspace_write = { network_access = true }\nmcp_servers = { other = { command = 'x' } }\n",
        "[mcp_servers.a]\ncommand = 'a'\n[features]\nhooks = true\n[mcp_servers.b]\ncommand = 'b'\n",
        "mcp_servers.other.command = 'x'\nmodel = 'o9'\n[tui]\nrate = nan\n",
        "# only a comment",
    ],
)
def test_any_layout_of_toml_keeps_its_meaning(user: Cli, home: Path, source: str) -> None:
    config = save(home, ".codex/config.toml", source)
    user("install", "codex", "--mcp", "--yes")
    assert load(config)["sandbox_workspace_write"]["writable_roots"] == [global_journal(home)]
    assert load(config)["mcp_servers"]["mycelium"]["command"] == str(INSTALLED)
    user("uninstall", "codex", "--yes")
    assert repr(load(config)) == repr(tomllib.loads(source))


def test_comments_and_empty_tables_around_ours_are_the_users(user: Cli, home: Path) -> None:
    before = '[sandbox_workspace_write]\n# network_access = true\nwritable_roots = [\n  # "/data",\n]\n'
    config, since = save(home, ".codex/config.toml", before), "\n# About my server\n[mcp_servers.mine]\ncommand = 'x'\n"
    user("install", "codex", "--mcp", "--yes")
    config.write_text(config.read_text() + since)
    user("uninstall", "codex", "--yes")
    assert config.read_text() == before + since


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".claude/settings.json", '{"model": "opus",}', "not valid JSON"),
        (".claude/settings.json", "[" * 100_000, "not valid JSON"),
        (".claude/settings.json", "[]", "JSON object"),
        (".claude/settings.json", '{"hooks": {"Stop": "mine"}}', "hooks.Stop"),
        (".claude/settings.json", "{}".encode("utf-16"), "UTF-8"),
        (".claude.json", '{"mcpServers": {"mycelium": {"command": "fungi"}}}', "not ours"),
        (".claude/CLAUDE.md", "<!-- mycelium:begin -->\nmy own words\n", "mycelium:end"),
        (".codex/config.toml", "model = ", "not valid TOML"),
        (".codex/AGENTS.md", b"caf\xe9", "UTF-8"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_file_that_cannot_be_changed_safely_stops_everything(
    user: Cli, home: Path, name: str, content: str | bytes, cause: str
) -> None:
    save(home, name, content)
    before = files(home)
    refused = user("install", "claude" if "claude" in name else "codex", "--mcp", "--yes", code=1)
    assert name in refused.err
    assert cause in refused.err
    assert files(home) == before


def test_without_yes_it_shows_the_plan_and_asks(user: Cli, home: Path) -> None:
    shown = user("install", "claude", code=65)
    assert "settings.json" in shown.out
    assert "--yes" in shown.err
    for answer, code in ((b"n\n", 65), (b"y\n", 0)):
        assert list(home.iterdir()) == []
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        with user.start("install", "claude", stdin=theirs) as asking:
            asking.communicate()
        os.close(ours)
        os.close(theirs)
        assert asking.returncode == code
    assert not (home / ".claude.json").exists()
    assert "SessionStart" in load(home / ".claude/settings.json")["hooks"]


def test_each_hosts_home_variable_is_honoured(user: Cli, home: Path, tmp_path: Path) -> None:
    moved = user.with_env(CLAUDE_CONFIG_DIR=str(tmp_path / "a"), CODEX_HOME=str(tmp_path / "b"))
    for host in ("claude", "codex"):
        moved("install", host, "--mcp", "--yes")
    assert set(os.listdir(tmp_path / "a")) == {"settings.json", ".claude.json", "CLAUDE.md", "skills"}
    assert set(os.listdir(tmp_path / "b")) == {"hooks.json", "config.toml", "AGENTS.md"}
    assert not [*home.glob(".claude*"), *home.glob(".codex")]
    moved("uninstall", "claude", "--yes")
    assert (home / ".agents/skills/mycelium-tidy/SKILL.md").is_file()


def test_symlinked_dotfiles_stay_links(user: Cli, home: Path, tmp_path: Path) -> None:
    real = save(tmp_path, "dotfiles/settings.json", '{\n  "model": "opus"\n}\n')
    save(tmp_path, "dotfiles/claude/CLAUDE.md", "Be brief.")
    (home / ".claude").symlink_to(tmp_path / "dotfiles/claude")
    (home / ".claude/settings.json").symlink_to(real)
    user("install", "claude", "--yes")
    assert "hooks" in load(real)
    user("uninstall", "claude", "--yes")
    assert (home / ".claude/settings.json").is_symlink()
    assert real.read_text() == '{\n  "model": "opus"\n}\n'
    assert (home / ".claude/CLAUDE.md").read_text() == "Be brief."


def test_what_the_user_had_or_added_since_is_kept(user: Cli, home: Path) -> None:
    mine = {"sandbox": {"filesystem": {"allowWrite": [global_journal(home)]}}}
    path, skill = save(home, ".claude/settings.json", json.dumps(mine)), ".claude/skills/mycelium-tidy/SKILL.md"
    save(home, skill, "my own skill")
    assert "not ours" in user("install", "claude", "--yes").out
    settings = load(path)
    settings["hooks"]["Stop"][0]["hooks"] += THEIR_HOOK["hooks"]
    path.write_text(json.dumps(settings))
    pointer, edited = home / ".claude/CLAUDE.md", home / ".claude/skills/mycelium-review/SKILL.md"
    pointer.write_text(f"Above.\n\n{pointer.read_text()}\nBelow.\n")
    edited.write_text("my edit")
    user("uninstall", "claude", "--yes")
    assert load(path) == mine | {"hooks": {"Stop": [{"hooks": THEIR_HOOK["hooks"]}]}}
    assert pointer.read_text() == "Above.\n\nBelow.\n"
    assert (home / skill).read_text() == "my own skill"
    assert b"my edit" in files(home / ".local").values()


def test_the_pointer_goes_in_the_file_that_codex_reads(user: Cli, home: Path) -> None:
    user("install", "codex", "--yes")
    override = save(home, ".codex/AGENTS.override.md", "Mine.\n")
    user("install", "codex", "--yes")
    assert "mycelium:begin" in override.read_text()
    assert not (home / ".codex/AGENTS.md").exists()


def test_a_moved_binary_replaces_its_entries_whatever_its_path(user: Cli, home: Path, tmp_path: Path) -> None:
    user("install", "claude", "--mcp", "--yes")
    moved = tmp_path / "it's $(touch oops) `here`" / "myc elium"
    moved.parent.mkdir()
    shutil.copy(BINARY, moved)
    replace(user, program=moved)("install", "claude", "--yes")
    assert load(home / ".claude.json")["mcpServers"]["mycelium"]["command"] == str(moved)
    (group,) = load(home / ".claude/settings.json")["hooks"]["SessionStart"]
    started = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(tmp_path)}).encode()
    done = subprocess.run(group["hooks"][0]["command"], shell=True, input=started, capture_output=True, cwd=tmp_path)
    assert "You have a memory" in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]
    assert not (tmp_path / "oops").exists()
    user("uninstall", "claude", "--yes")
    assert not (home / ".claude/settings.json").exists()


def test_codex_gets_only_the_keys_that_it_documents(user: Cli, home: Path) -> None:
    user("install", "codex", "--yes")
    groups = [group for groups in load(home / ".codex/hooks.json")["hooks"].values() for group in groups]
    assert {key for group in groups for handler in group["hooks"] for key in handler} == {"type", "command", "timeout"}
