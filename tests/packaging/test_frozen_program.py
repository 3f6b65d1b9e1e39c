"""The frozen program is the installed one, with nothing missing and nothing extra."""

import json
import re
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from mycelium import Journal
from tests.support.cli import BINARY, Cli
from tests.support.packages import DIST, FOLDER, built

INTERNAL = FOLDER / "_internal"


@pytest.fixture
def frozen(cli: Cli) -> Cli:
    return replace(cli, program=FOLDER / "mycelium")


def test_the_folder_holds_one_program_and_all_of_the_wheel() -> None:
    assert [path.name for path in FOLDER.iterdir() if path.is_file()] == ["mycelium"]
    with zipfile.ZipFile(built("python/*.whl")) as wheel:
        wanted = [re.sub(r"\.py$", ".pyc", name) for name in wheel.namelist()]
    assert [name for name in wanted if not (INTERNAL / name).is_file()] == []


def test_it_bundles_no_gpl_code_and_not_the_semantic_extra() -> None:
    unwanted = re.compile(r"(lib)?(readline|_?gdbm|gcc_s|stdc\+\+|numpy|onnxruntime|tokenizers|huggingface_hub)\b")
    assert [path for path in INTERNAL.rglob("*") if unwanted.match(path.name)] == []
    described = {path.parent.name.partition("-")[0].lower(): path for path in INTERNAL.glob("*.dist-info/METADATA")}
    assert {"click", "orjson", "portalocker", "watchdog"} <= described.keys()
    assert [
        name for name, path in described.items() if re.search(rb"(?m)^.{0,12}License.*GPL", path.read_bytes())
    ] == []


def test_help_and_usage_errors_are_those_of_the_unchanged_click(frozen: Cli, cli: Cli) -> None:
    mistakes = [["ls", "--format", "xml"], ["read", "a", "b", "c"], ["grep", "--limit"], ["ls", "--recursiv"]]
    for words in [["--help"], ["--version"], ["grep", "--help"], ["evolve", "--help"], *mistakes]:
        assert frozen(*words, code=None) == cli(*words, code=None), words


@pytest.mark.parametrize("words", [["read", "a.md"], ["write", "a.md"], ["search", "text"]])
def test_everyday_calls_load_none_of_the_slow_modules(
    frozen: Cli, journal: Journal, tmp_path: Path, words: list[str]
) -> None:
    journal.write("a.md", "text\n")
    replace(frozen, program="strace")("-zo", tmp_path / "trace", "-e", "openat", frozen.program, *words, stdin="new")
    loaded = set(re.findall(r'/_internal/(\w+)[^"]*\.pyc"', (tmp_path / "trace").read_text()))
    assert "click" in loaded
    assert not loaded & {"email", "gettext", "inspect", "logging", "pathlib", "platform", "subprocess", "tempfile"}


@pytest.mark.parametrize("own_path", [None, "/opt/my libraries"])
def test_programs_that_it_starts_get_the_callers_library_path(cli: Cli, tmp_path: Path, own_path: str | None) -> None:
    (tmp_path / "pi").write_text('#!/bin/sh\n/usr/bin/env > "$0.saw"\n')
    (tmp_path / "pi").chmod(0o755)
    env = {name: value for name, value in cli.env.items() if name != "LD_LIBRARY_PATH"}
    env |= {"PATH": str(tmp_path)} | ({"LD_LIBRARY_PATH": own_path} if own_path else {})
    subprocess.run([BINARY, "install", "pi", "--yes"], env=env, capture_output=True, cwd=tmp_path)

    saw = (tmp_path / "pi.saw").read_text().splitlines()
    ours = [line for line in saw if re.match("(DY)?LD_LIBRARY|_PYI|_my|_MYCELIUM", line)]
    assert ours == ([f"LD_LIBRARY_PATH={own_path}"] if own_path else [])


def test_git_gets_the_callers_library_path(cli: Cli, journal: Journal, tmp_path: Path) -> None:
    journal.write("a.md", "text\n")
    (tmp_path / "git").write_text('#!/bin/sh\n/usr/bin/env > "$0.saw"\nexit 1\n')
    (tmp_path / "git").chmod(0o755)
    (tmp_path / "remote/objects").mkdir(parents=True)
    caller = replace(cli, program=BINARY).with_env(PATH=str(tmp_path), LD_LIBRARY_PATH="/opt/my libraries")
    caller("sync", tmp_path / "remote", code=1)
    assert "LD_LIBRARY_PATH=/opt/my libraries" in (tmp_path / "git.saw").read_text().splitlines()


def test_hooks_name_the_single_file_even_when_its_unpacked_program_installs_them(cli: Cli, home: Path) -> None:
    replace(cli, program=BINARY)("--version")
    (unpacked,) = home.glob(".cache/mycelium/builds/*/mycelium")
    replace(cli, program=unpacked)("install", "claude", "--yes")
    settings = (home / ".claude" / "settings.json").read_text()
    assert str(BINARY) in settings
    assert ".cache" not in settings


def test_tomlkit_and_re2_work_inside_it(frozen: Cli, home: Path) -> None:
    frozen("install", "codex", "--mcp", "--yes")
    assert "[mcp_servers.mycelium]" in (home / ".codex" / "config.toml").read_text()
    frozen("write", "a.md", stdin="port 8080\n")
    assert frozen("grep", "--regex", r"\pL+ \d{4}").lines == ["a.md:1:port 8080"]


def test_the_mcp_sdk_works_inside_it(frozen: Cli) -> None:
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    with frozen.start("mcp", bufsize=0, stderr=None) as server:

        def send(method: str, **fields: object) -> None:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode() + b"\n")

        send("initialize", id=1, params=hello)
        assert "result" in json.loads(server.stdout.readline())
        send("notifications/initialized")
        send("tools/call", id=2, params={"name": "write", "arguments": {"path": "a.md", "content": "by MCP"}})
        answer = json.loads(server.stdout.readline())
    assert frozen("read", "a.md", code=None).out == "by MCP", answer


def test_jinja_and_markdown_work_inside_it(frozen: Cli) -> None:
    frozen("write", "a.md", stdin="# Title\n\nSome **bold** words.\n")
    assert "<strong>bold</strong>" in Path(frozen("report").lines[0]).read_text().replace("\\u003c", "<")


def test_watchdog_works_inside_it(frozen: Cli, mount: Path) -> None:
    with frozen.start("watch") as watcher:
        try:
            assert b"watching" in watcher.stderr.readline()
            (mount / "a.md").write_text("by hand")
            assert b"a.md" in watcher.stdout.readline()
        finally:
            watcher.terminate()


def test_every_module_finds_what_it_imports_in_the_folder() -> None:
    """Done by the Python that built it, shown only the folder, since the program has no way to import on request."""
    files = [path.relative_to(INTERNAL).with_suffix("") for path in (INTERNAL / "mycelium").rglob("*.pyc")]
    names = [".".join(file.parts).removesuffix(".__init__") for file in files]
    names += (DIST / "work" / "imports.txt").read_text().split()
    script = (
        "import sys\n"
        "sys.path[:] = sys.argv[1:]\n"
        f"for name in {names}:\n"
        "    try: __import__(name)\n"
        "    except ImportError as error: print(error.name)\n"
    )
    folders = [INTERNAL, *INTERNAL.glob("python*/lib-dynload")]
    missing = subprocess.check_output([sys.executable, "-ISc", script, *folders], text=True).split()
    assert set(missing) <= {"huggingface_hub", "numpy", "onnxruntime", "tokenizers"}
