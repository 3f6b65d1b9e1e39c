"""What a journal's files hold, seen without the product's help."""

import gzip
from pathlib import Path


def holders(mount: Path, *wanted: str | bytes) -> list[str]:
    """The files that hold any of these, as they are or once unpacked."""
    needles = [one.encode() if isinstance(one, str) else one for one in wanted]
    found = []
    for path, content in snapshot(mount).items():
        unpacked = gzip.decompress(content) if path.endswith(".gz") else b""
        if any(needle in place for needle in needles for place in (content, unpacked, path.encode())):
            found.append(path)
    return found


def snapshot(mount: Path) -> dict[str, bytes]:
    files = (path for path in sorted(mount.rglob("*")) if path.is_file() and not path.is_symlink())
    return {str(path.relative_to(mount)): path.read_bytes() for path in files}


def without_caches(mount: Path) -> dict[str, bytes]:
    return {path: content for path, content in snapshot(mount).items() if not path.startswith("_local/.index/")}


def version_file(mount: Path, version: str) -> Path:
    (file,) = (mount / "_local/.versions").glob(version.removeprefix("sha256:") + "*")
    return file


def log_file(mount: Path, agent: str = "alice") -> Path:
    return max((mount / "_activity").rglob(f"{agent}.jsonl"))
