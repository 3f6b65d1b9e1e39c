"""The Pi extension and the skills, which this program carries, as files in the user's data folder."""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path

from mycelium.hosts.install import receipts, steps
from mycelium.hosts.install.documents import Config, content_of
from mycelium.hosts.install.steps import Step
from mycelium.journal import disk, text
from mycelium.journal.errors import MyceliumError

_PARTS = ("package.json", "schema", "skills", "src")
_SKILLS = "skills/"
_MANIFEST = ".unpacked.json"  # each file that we put there, with its hash


def folder() -> str:
    return f"{receipts.data_folder()}/pi-mycelium"


def carried() -> dict[str, bytes]:
    here = Path(__file__).resolve()
    for source in (here.parents[1] / "extension", here.parents[3] / "extensions/pi-mycelium"):  # built, or a checkout
        if (source / "package.json").is_file():
            found = [path for part in _PARTS for path in (source / part, *(source / part).rglob("*"))]
            return {str(path.relative_to(source)): path.read_bytes() for path in sorted(found) if path.is_file()}
    raise MyceliumError("this copy of mycelium lacks its Pi extension and skills; install mycelium again")


def skills() -> list[str]:
    return [name.split("/")[1] for name in carried() if name.startswith(_SKILLS) and name.endswith("/SKILL.md")]


def unpack(hosts: Collection[str]) -> list[Step]:
    """Bring the folder up to date for these hosts."""
    wanted = {name: content for name, content in carried().items() if _is_needed(name, hosts)}
    known = _known()
    changed = {name: content for name, content in wanted.items() if content_of(f"{folder()}/{name}") != content}
    changes: dict[str, bytes | None] = {**dict.fromkeys(known.keys() - wanted.keys()), **changed}
    hashes = {name: _hash(content) for name, content in wanted.items()}
    if not changes and known == hashes:
        return []
    steps.require_writable(f"{folder()}/{_MANIFEST}")
    what = "the Pi extension and the skills" if "pi" in hosts else "the skills"
    return [Step(f"unpack {what} into {folder()}", lambda: _apply(changes, known, hashes))]


def clear(hosts: Collection[str]) -> list[Step]:
    """Remove what these hosts, which stay, do not need."""
    known = _known()
    kept = {name: digest for name, digest in known.items() if _is_needed(name, hosts)}
    changes: dict[str, bytes | None] = dict.fromkeys(known.keys() - kept.keys())
    summary = f"remove {text.count(len(changes), 'file')} of ours from {folder()}"
    return [Step(summary, lambda: _apply(changes, known, kept))] if changes else []


def _is_needed(name: str, hosts: Collection[str]) -> bool:
    return "pi" in hosts or (bool(hosts) and name.startswith(_SKILLS))


def _known() -> dict[str, str]:
    listed = Config(f"{folder()}/{_MANIFEST}").data
    return {name: digest for name, digest in listed.items() if name.split("/")[0] in _PARTS and ".." not in name}


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _apply(changes: dict[str, bytes | None], known: dict[str, str], manifest: dict[str, str]) -> str:
    root, remarks = os.path.realpath(folder()), []
    for name, content in changes.items():
        path = f"{root}/{name}"
        if (present := content_of(path)) is not None and _hash(present) != known.get(name):
            remarks.append(f"{name} had been edited; {steps.back_up(path)}")
        if content is None:
            disk.remove(path)
        else:
            steps.put(path, content)
    if manifest:
        receipts.put_json(f"{root}/{_MANIFEST}", manifest)
    else:
        disk.remove(f"{root}/{_MANIFEST}")
    for below, _, _ in os.walk(root, topdown=False):
        steps.remove_if_empty(below)
    return "; ".join(remarks)
