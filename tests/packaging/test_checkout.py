"""What a clone offers: one version, a lock file, `make demo` and `make install`."""

import json
import os
import re
import subprocess
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from mycelium import __version__
from tests.support.cli import BINARY, ROOT
from tests.support.packages import DIST, manifest_of
from tests.support.pi import EXTENSION


def make(*words: str, path: str = "/usr/bin:/bin") -> str:
    """Builds nothing, since other tests are running the binary."""
    command = ["make", "--silent", "--old-file=dist/mycelium", *words]
    env = {"HOME": os.environ["HOME"], "PATH": path}
    return subprocess.run(command, cwd=ROOT, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_everything_has_one_version() -> None:
    versions = [json.loads((EXTENSION / name).read_text())["version"] for name in ("package.json", "package-lock.json")]
    versions += [manifest_of(tarball)["version"] for tarball in DIST.glob("npm/*.tgz")]
    versions += [path.name.removesuffix(".tar.gz").split("-")[1] for path in DIST.glob("python/*")]
    versions.append(subprocess.check_output([BINARY, "--version"], text=True).split()[1])
    assert versions == [__version__] * 7


def test_the_lock_pins_every_requirement_and_names_no_host() -> None:
    lines = (ROOT / "requirements-dev.txt").read_text().splitlines()
    assert [line for line in lines if not re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/]*)?", line)] == []
    locked = [pin for pin in map(Requirement, lines) if not pin.marker or pin.marker.evaluate()]
    pins = {canonicalize_name(pin.name): str(pin.specifier).removeprefix("==") for pin in locked}

    file = tomllib.loads((ROOT / "pyproject.toml").read_text())
    installed = [*file["project"]["dependencies"], *file["dependency-groups"]["dev"]]
    for wanted in map(Requirement, installed + file["project"]["optional-dependencies"]["semantic"]):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier
    for wanted in map(Requirement, installed):
        assert metadata.version(wanted.name) == pins[canonicalize_name(wanted.name)], "run `make setup`"


def test_npm_in_the_checkout_is_told_no_host_and_none_of_our_platform_packages() -> None:
    for path in (ROOT / "package.json", EXTENSION / "package.json", EXTENSION / "package-lock.json"):
        assert not re.search(r'"resolved"|pi-mycelium-(linux|darwin)', path.read_text()), path


def test_the_demo_shows_a_conflict_and_the_log_and_leaves_nothing(home: Path) -> None:
    shown = make("demo")
    assert '{"error":"conflict"' in shown
    assert re.search(r"(?m)^\S+ builder edit ops/deploys.md \w+: A Friday deploy", shown)
    assert list(home.iterdir()) == []


def test_install_picks_a_folder_on_path_and_keeps_another_program_of_the_name(home: Path) -> None:
    (home / "bin").mkdir()
    (home / "bin" / "mycelium").write_text("the Go tool")
    for _ in range(2):
        said = make("install", path=f"{home}/bin:/usr/bin:/bin")
        assert f"Installed mycelium {__version__} at {home}/bin/mycelium\nTo give Pi its memory" in said
    assert (home / "bin" / "mycelium.previous").read_text() == "the Go tool"


def test_install_says_when_its_folder_is_not_on_path_or_comes_too_late(home: Path) -> None:
    assert f'export PATH="{home}/.local/bin:$PATH"' in make("install")
    assert (home / ".local" / "bin" / "mycelium").read_bytes() == BINARY.read_bytes()

    (home / "mycelium").symlink_to("/bin/sh")
    said = make("install", f"PREFIX={home}/my tools", path=f"{home}:{home}/my tools/bin:/usr/bin:/bin")
    assert f"at {home}/my tools/bin/mycelium\n{home}/mycelium comes first on your PATH" in said
