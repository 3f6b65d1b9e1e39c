"""What the tests of shipping share: a loopback npm registry, a repository of this checkout, and the main job."""

import base64
import hashlib
import io
import json
import shutil
import subprocess
import tarfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from tests.support.cli import ROOT, logged
from tests.support.git import git
from tests.support.pi import Sandbox, bash

DIST = ROOT / "dist"
FOLDER = DIST / "folder" / "mycelium"


def built(pattern: str) -> Path:
    found = list(DIST.glob(pattern))
    assert len(found) == 1, f"dist/{pattern} should be one file, not {found}: run `make dist`"
    return found[0]


def manifest_of(tarball: Path) -> dict[str, Any]:
    with tarfile.open(tarball) as archive:
        return json.load(archive.extractfile("package/package.json"))


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@dataclass
class Registry:
    """Static files are enough for npm, and for git."""

    folder: Path
    url: str

    def publish(self, tarball: Path, **changes: Any) -> None:
        """`changes` replace fields of the package's manifest."""
        manifest = manifest_of(tarball) | changes
        name, version = manifest["name"], manifest["version"]
        content = _with_manifest(tarball, manifest) if changes else tarball.read_bytes()
        (self.folder / f"{name}-{version}.tgz").write_bytes(content)
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(content).digest()).decode()
        dist = {"tarball": f"{self.url}/{name}-{version}.tgz", "integrity": integrity}
        index = self.folder / name
        versions = json.loads(index.read_text())["versions"] if index.exists() else {}
        versions[version] = manifest | {"dist": dist}
        index.write_text(json.dumps({"name": name, "dist-tags": {"latest": version}, "versions": versions}))


def _with_manifest(tarball: Path, manifest: dict[str, Any]) -> bytes:
    packed, text = io.BytesIO(), json.dumps(manifest).encode()
    with tarfile.open(tarball) as old, tarfile.open(fileobj=packed, mode="w:gz", compresslevel=0) as new:
        for member in old:
            if member.name == "package/package.json":
                member.size = len(text)
                new.addfile(member, io.BytesIO(text))
            else:
                new.addfile(member, old.extractfile(member))
    return packed.getvalue()


@contextmanager
def serving(folder: Path) -> Iterator[Registry]:
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield Registry(folder, f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()


def commit_checkout(folder: Path) -> Path:
    """A repository of the checkout as it is now, uncommitted changes included."""
    listed = subprocess.check_output(["git", "ls-files", "-zco", "--exclude-standard", ":!tests"], cwd=ROOT, text=True)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    for words in ("init -q", "add -A", "commit -qm checkout", "update-server-info"):
        git(folder, *words.split())
    return folder


def assert_main_job(box: Sandbox, journal: Path, *args: str) -> str:
    """One Pi session writes a note and the next reads it. Returns where the agent's shell found the program."""
    first = box.run([bash("echo 'Deploy on Tuesdays.' | mycelium write ops.md"), "done"], args=args)
    assert [result.exit_code for result in first.tool_results] == [0], (first.tool_results, first.stderr)
    assert "UNAVAILABLE" not in first.section()

    script = [bash("mycelium read ops.md"), bash('readlink -f "$(command -v mycelium)"'), "done"]
    read, program = box.run(script, args=args).tool_results
    assert read.text.strip() == "Deploy on Tuesdays."
    assert {"write", "session_startup", "tool_end"} <= {entry["op"] for entry in logged(journal)}
    return program.text.strip()
