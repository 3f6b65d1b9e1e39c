"""Where Claude Code and Codex keep what they remember about a project. Their files are only ever read."""

import os
import re
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import orjson

from mycelium.hosts import homes
from mycelium.journal import checkout, disk, limits, text
from mycelium.journal.errors import MyceliumError
from mycelium.journal.paths import is_within
from mycelium.journal.store import Notify

HOSTS = {host: homes.NAMES[host] for host in ("claude", "codex")}
INDEX = "MEMORY.md"
_SLUG_CHARS = 200
_POLICY_FOLDER = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"


class Memory(NamedTuple):
    """One file of a peer's memory."""

    host: str
    path: str
    name: str  # its path within the peer's memory, unique for the host and project
    is_topic: bool = False  # the peer itself reads it only on demand
    is_global: bool = False  # the peer loads it in every project
    excerpt: bytes | None = None  # the project's part of a file that covers many

    def content(self) -> bytes:
        return _read(self.path) if self.excerpt is None else self.excerpt


def project_of(folder: str) -> str:
    """The main checkout around a folder. Outside git, the nearest folder that a peer remembers, short of home."""
    folder = os.path.realpath(folder)
    if root := checkout.root_of(folder):
        return checkout.in_main_checkout(root)
    home = os.path.realpath(os.path.expanduser("~"))
    below_home = (above for above in checkout.upward(folder) if above != "/" and not is_within(home, above))
    return next((above for above in below_home if any(map(_has_memory, _claude_folders(above)))), folder)


def find(host: str, project: str, notify: Notify) -> list[Memory]:
    """Most important first."""
    found = _claude(project, notify) if host == "claude" else _codex(project, notify)
    unique: dict[str, Memory] = {}
    for memory in found:
        if os.path.isfile(memory.path):
            unique.setdefault(os.path.realpath(memory.path), memory)
    return list(unique.values())


def decode(content: bytes) -> str | None:
    """Markdown may end a line with CR alone."""
    words = text.decode(content)
    return words and re.sub(r"\r(?!\n)", "\n", words)


def slugs(path: str) -> list[str]:
    """The names that Claude Code may have given a project's folder, the documented one first."""
    path = text.nfc(path)
    in_utf16 = re.sub("[\U00010000-\U0010ffff]", "--", path)
    forms = [(path, "[^A-Za-z0-9]"), (in_utf16, "[^A-Za-z0-9]"), (path, "[^A-Za-z0-9_]")]
    names = dict.fromkeys(re.sub(pattern, "-", form) for form, pattern in forms)
    return [name if len(name) <= _SLUG_CHARS else f"{name[:_SLUG_CHARS]}-{_hash(path)}" for name in names]


def _hash(path: str) -> str:
    number = 0
    for char in path:
        number = (number * 31 + ord(char)) % 2**32
    number, digits = min(number, 2**32 - number), ""
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return digits or "0"


def _claude(project: str, notify: Notify) -> Iterator[Memory]:
    if chosen := _chosen_memory_folder(project, notify):
        yield from _files_in("claude", chosen, "")
        return
    # Older versions kept a memory for each worktree, and its index directly in the project's folder.
    folders = dict.fromkeys(folder for place in _checkouts(project) for folder in _claude_folders(place))
    for number, folder in enumerate(filter(_has_memory, folders), 1):
        prefix = f"{number}/" if number > 1 else ""
        yield from _files_in("claude", f"{folder}/memory", prefix)
        has_newer = os.path.isfile(f"{folder}/memory/{INDEX}")
        yield Memory("claude", f"{folder}/{INDEX}", f"{prefix}{'older/' * has_newer}{INDEX}")


def _claude_folders(place: str) -> list[str]:
    projects, name = f"{homes.claude()}/projects", os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME", "")
    if os.environ.get("CLAUDE_CONFIG_DIR") and re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        return [f"{projects}/{name}"]
    names = slugs(place)
    exact = [f"{projects}/{name}" for name in names if os.path.isdir(f"{projects}/{name}")]
    if exact or len(names[0]) <= _SLUG_CHARS or not os.path.isdir(projects):
        return exact
    # The hash that ends a long name differs between Claude Code's builds.
    starts = tuple(name[: _SLUG_CHARS + 1] for name in names)
    alike = [f"{projects}/{name}" for name in sorted(os.listdir(projects)) if name.startswith(starts)]
    return [folder for folder in alike if is_within(_worked_in(folder) or place, place)]


def _worked_in(folder: str) -> str | None:
    """The working folder that a transcript there names."""
    for name in sorted(os.listdir(folder)):
        if name.endswith(".jsonl") and os.path.isfile(f"{folder}/{name}"):
            with open(f"{folder}/{name}", "rb") as file:
                if found := re.search(rb'"cwd": ?"([^"\\]+)"', file.read(1 << 16)):
                    return os.fsdecode(found[1])
    return None


def _has_memory(folder: str) -> bool:
    return os.path.isdir(f"{folder}/memory") or os.path.isfile(f"{folder}/{INDEX}")


def _chosen_memory_folder(project: str, notify: Notify) -> str | None:
    """`autoMemoryDirectory`. A cloned repository could point it at any folder, so its word needs the user's trust."""
    in_project = [f"{project}/.claude/settings.local.json", f"{project}/.claude/settings.json"]
    own = f"{homes.claude()}/settings.json"
    for path in (f"{_POLICY_FOLDER}/managed-settings.json", *in_project, own):
        chosen = _json(path, notify).get("autoMemoryDirectory")
        if isinstance(chosen, str) and chosen.startswith(("/", "~/")) and "\0" not in chosen:
            if path not in in_project or path == own or _is_trusted(project, notify):
                return os.path.expanduser(chosen)
            notify(f"passed over autoMemoryDirectory in {path}; trust the project in Claude Code to have it followed")
    return None


def _is_trusted(project: str, notify: Notify) -> bool:
    projects = _json(homes.claude_state_file(), notify).get("projects")
    known = projects.get(project) if isinstance(projects, dict) else None
    return isinstance(known, dict) and known.get("hasTrustDialogAccepted") is True


def _json(path: str, notify: Notify) -> dict[str, Any]:
    try:
        value = orjson.loads(text.decode(_read(path)) or "") if os.path.isfile(path) else {}
    except (orjson.JSONDecodeError, OSError, MyceliumError):
        notify(f"passed over {path}, which cannot be read as JSON in UTF-8")
        return {}
    return value if isinstance(value, dict) else {}


def _codex(project: str, notify: Notify) -> Iterator[Memory]:
    home = homes.codex()
    memories = f"{home}/{'memories_v2' if _uses_second_version(home, notify) else 'memories'}"
    if os.path.isfile(index := f"{memories}/{INDEX}"):
        everything = decode(_read(index))
        if everything is None:
            notify(f"passed over {index}, which is not UTF-8 text")
        elif blocks := _blocks_about(project, everything):
            yield Memory("codex", index, INDEX, excerpt=blocks.encode())
    # Codex itself writes no folder for a project, but tools around it do.
    spellings = [home] if os.environ.get("CODEX_HOME") else [home, os.path.expanduser("~/.Codex")]
    folders = (f"{each}/projects/{name}/memory" for each in spellings for name in slugs(project))
    for folder in islice(filter(os.path.isdir, folders), 1):
        yield from _files_in("codex", folder, "project/")
    yield Memory("codex", f"{memories}/memory_summary.md", "memory_summary.md", is_global=True)


def _uses_second_version(home: str, notify: Notify) -> bool:
    if not os.path.isdir(f"{home}/memories_v2") or not os.path.isfile(path := f"{home}/config.toml"):
        return False
    import tomllib

    try:
        memories = tomllib.loads(text.decode(_read(path)) or "").get("memories")
    except tomllib.TOMLDecodeError:
        notify(f"passed over {path}, which cannot be read as TOML")
        return False
    return isinstance(memories, dict) and memories.get("version") in ("v2", 2)


def _blocks_about(project: str, everything: str) -> str:
    """Codex keeps one file for all projects, in which each block has a line such as `applies_to: cwd=/a/b; ...`."""
    places, is_checkout = [text.nfc(place) for place in _checkouts(project)], os.path.lexists(f"{project}/.git")

    def is_ours(named: str) -> bool:
        folder = text.nfc(os.path.realpath(os.path.expanduser(named)))
        nearest = checkout.root_of(folder) if os.path.isdir(folder) else None  # a repository within is another project
        return (nearest or folder) in places or (
            is_checkout and not nearest and any(is_within(folder, place) for place in places)
        )

    return "".join(block for block in _blocks(everything) if any(map(is_ours, _folders_named(block))))


def _blocks(everything: str) -> Iterator[str]:
    """A block starts at the highest heading since the one before it named its folder."""
    lines = text.split_lines(everything)
    starts: list[int] = []
    heading: tuple[int, int] | None = None  # level and line
    is_code = False
    for number, line in enumerate(lines):
        is_code ^= line.startswith("```")
        if not is_code and (found := re.match(r"(#+) ", line)):
            heading = min(heading or (99, 0), (len(found[1]), number), key=lambda each: (each[0], -each[1]))
            if len(found[1]) == 1:
                starts.append(number)
        elif not is_code and "applies_to:" in line and heading:
            starts.append(heading[1])
            heading = None
    starts = sorted({0, *starts})
    return ("".join(lines[start:end]) for start, end in zip(starts, [*starts[1:], len(lines)], strict=True))


def _folders_named(block: str) -> Iterator[str]:
    for value in re.findall(r"(?m)^[-* ]{0,4}applies_to:[^\n]{0,200}?cwd=([^;\r\n\0]{1,4096})", block):
        # Several may be named, in prose, and a name may hold spaces.
        for part in re.split(r"(?:,| and| or) +(?:cwd=)?(?=[`'\"]?~?/)|, *(?=\w+=)| \(", value):
            if (named := part.strip(" `'\"").removesuffix("/**").removesuffix("/*")).startswith(("/", "~/")):
                yield named


def _checkouts(project: str) -> list[str]:
    """A project's main checkout and its linked worktrees."""
    links = f"{project}/.git/worktrees"
    pointers = filter(os.path.isfile, (f"{links}/{name}/gitdir" for name in disk.names_in(links)))
    linked = (os.path.join(os.path.dirname(path), os.fsdecode(_read(path)).rstrip("\r\n")) for path in pointers)
    return [project, *(os.path.dirname(os.path.realpath(path)) for path in linked)]


def _files_in(host: str, folder: str, prefix: str) -> Iterator[Memory]:
    yield Memory(host, f"{folder}/{INDEX}", prefix + INDEX)
    for above, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.endswith(".md") and not name.startswith("."):
                path = os.path.join(above, name)
                yield Memory(host, path, prefix + os.path.relpath(path, folder), is_topic=True)


def _read(path: str) -> bytes:
    limits.check_size(path, os.path.getsize(path), limits.NOTE_BYTES)
    with open(path, "rb") as file:
        return file.read(limits.NOTE_BYTES)
