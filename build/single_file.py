"""Pack the one-folder build behind launcher.sh: `single_file.py FOLDER OUTPUT`."""

import gzip
import hashlib
import io
import sys
import tarfile
from pathlib import Path

LAUNCHER = Path(__file__).with_name("launcher.sh")
_HEAD_BYTES = 8192


def pack(files: dict[str, tuple[bytes, int]], output: Path) -> None:
    """`files` gives each path's content and mode. The same files always give the same bytes."""
    digest = hashlib.sha256()
    for name, (content, mode) in sorted(files.items()):
        digest.update(f"{name}\0{mode}\0{len(content)}\0".encode() + content)
    build = f"build-{digest.hexdigest()[:16]}"

    head = LAUNCHER.read_text().replace("@BUILD@", build)
    head = head.replace("@OFFSET@", str(_HEAD_BYTES + 1))
    assert len(head.encode()) <= _HEAD_BYTES, "launcher.sh has outgrown its room"
    unfinished = output.with_name(f"{output.name}.part")
    with unfinished.open("wb") as packed:
        packed.write(head.encode().ljust(_HEAD_BYTES, b"\n"))
        with gzip.GzipFile("", "wb", 4, packed, mtime=0) as zipped, tarfile.open(fileobj=zipped, mode="w") as tar:
            for name, (content, mode) in sorted({**files, "in-use": (b"", 0o600)}.items()):
                member = tarfile.TarInfo(f"{build}/{name}")
                member.size, member.mode = len(content), mode
                tar.addfile(member, io.BytesIO(content))
    unfinished.chmod(0o755)
    unfinished.replace(output)


def files_in(folder: Path) -> dict[str, tuple[bytes, int]]:
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): (path.read_bytes(), path.stat().st_mode & 0o755) for path in paths}


if __name__ == "__main__":
    pack(files_in(Path(sys.argv[1])), Path(sys.argv[2]))
