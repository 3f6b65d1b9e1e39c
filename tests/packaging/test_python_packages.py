"""pip installs the wheel, the sdist, a clone and a git URL, and each runs the main job away from the checkout."""

import subprocess
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support.cli import ROOT
from tests.support.packages import assert_main_job, built, commit_checkout
from tests.support.pi import Sandbox


@pytest.fixture(scope="module")
def environment(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Shared, so that the libraries are fetched once."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True, symlinks=True)
    return folder


@pytest.mark.parametrize("kind", ["wheel", "clone", "git", "sdist"])
def test_an_install_runs_the_main_job(environment: Path, box: Sandbox, tmp_path: Path, kind: str) -> None:
    if kind in ("clone", "git"):
        clone = commit_checkout(tmp_path / "source")
        source = f"git+{clone.as_uri()}" if kind == "git" else clone
    else:
        source = built("python/*.whl" if kind == "wheel" else "python/*.tar.gz")
    pip, program = environment / "bin" / "pip", environment / "bin" / "mycelium"
    subprocess.run([pip, "uninstall", "-qy", "mycelium"], cwd=tmp_path, check=True)
    subprocess.run([pip, "install", "-q", "--no-compile", "-c", ROOT / "requirements-dev.txt", source], check=True)

    subprocess.run([program, "install", "pi", "--yes"], cwd=box.project, env=box.env, check=True)
    assert assert_main_job(box, box.global_journal) == str(program)


def test_the_wheel_carries_the_extension_and_all_package_data() -> None:
    def shipped(pattern: str) -> list[str]:
        listed = subprocess.check_output(["git", "ls-files", *pattern.split()], cwd=ROOT, text=True)
        return listed.split()

    extension = shipped("extensions/pi-mycelium/package.json extensions/pi-mycelium/src extensions/pi-mycelium/skills")
    wanted = {
        *shipped("mycelium"),
        *(name.replace("extensions/pi-mycelium", "mycelium/hosts/extension") for name in extension),
    }
    with zipfile.ZipFile(built("python/*.whl")) as wheel:
        names = set(wheel.namelist())
    assert wanted <= names
    assert not [name for name in names if "node_modules" in name or not name.startswith("mycelium")]
