"""Write the npm tarballs, the extension's and this platform's: `npm_packages.py FOLDER OUTPUT`."""

import json
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mycelium import __version__

ROOT = Path(__file__).resolve().parents[1]
EXTENSION = ROOT / "extensions" / "pi-mycelium"
PLATFORMS = [(system, cpu) for system in ("darwin", "linux") for cpu in ("arm64", "x64")]
_NODE_CPUS = {"x86_64": "x64", "aarch64": "arm64", "arm64": "arm64"}


def stage_extension(stage: Path) -> dict[str, Any]:
    manifest = json.loads((EXTENSION / "package.json").read_text())
    if manifest["version"] != __version__:
        raise SystemExit(f"the extension is {manifest['version']} and the program {__version__}; make them equal")
    for name in set(manifest["files"]) - {"lib"}:
        if (EXTENSION / name).is_dir():
            shutil.copytree(EXTENSION / name, stage / name)
    for readme in EXTENSION.glob("README.md"):
        shutil.copy(readme, stage)
    subprocess.run(["npm", "run", "--silent", "build", "--", "--outDir", stage / "lib"], cwd=EXTENSION, check=True)
    del manifest["scripts"], manifest["devDependencies"]
    # Only here, so that `npm ci` in a checkout never asks a registry for names that are not ours.
    return manifest | {
        "optionalDependencies": {f"pi-mycelium-{system}-{cpu}": __version__ for system, cpu in PLATFORMS}
    }


def stage_program(stage: Path, folder: Path) -> dict[str, Any]:
    system, cpu = sys.platform, _NODE_CPUS.get(platform.machine())
    if (system, cpu) not in PLATFORMS:
        raise SystemExit(f"there is no npm package for {system} on {platform.machine()}; use `make binary`")
    shutil.copytree(folder, stage / "mycelium")
    return {
        "name": f"pi-mycelium-{system}-{cpu}",
        "version": __version__,
        "description": f"The mycelium program for {system} on {cpu}, which pi-mycelium runs",
        "license": "MIT",
        "os": [system],
        "cpu": [cpu],
        **({"libc": ["glibc"]} if system == "linux" else {}),
        "preferUnplugged": True,
    }


def pack(stage: Path, manifest: dict[str, Any], output: Path) -> None:
    (stage / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
    shutil.copy(ROOT / "LICENSE", stage)
    command = ["npm", "pack", "--offline", "--loglevel", "error", "--pack-destination", output]
    subprocess.run(command, cwd=stage, check=True, stdout=subprocess.DEVNULL)


def main(folder: Path, output: Path) -> None:
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir(parents=True)
    with TemporaryDirectory() as program, TemporaryDirectory() as extension:
        pack(Path(program), stage_program(Path(program), folder), output)
        pack(Path(extension), stage_extension(Path(extension)), output)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]).resolve())
