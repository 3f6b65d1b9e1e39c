"""Each way for Pi to install the extension gives a working agent."""

import json
import subprocess
import tarfile
from pathlib import Path

import pytest

from mycelium import __version__
from tests.support.cli import BINARY, ROOT
from tests.support.docs import example
from tests.support.packages import FOLDER, Registry, assert_main_job, built, commit_checkout, manifest_of
from tests.support.pi import EXTENSION, NODE, Sandbox, bash


@pytest.fixture
def extension() -> Path:
    return built("npm/pi-mycelium-[0-9]*.tgz")


@pytest.fixture
def program() -> Path:
    return built("npm/pi-mycelium-[a-z]*.tgz")


@pytest.fixture
def published(registry: Registry, extension: Path, program: Path) -> Registry:
    registry.publish(extension)
    registry.publish(program)
    return registry


def pi(box: Sandbox, *args: str | Path, **variables: str) -> None:
    done = box.cli(*args, env=variables)
    assert done.returncode == 0, done.stdout + done.stderr


def snapshot(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_extension_package_names_four_platforms_and_runs_no_script(extension: Path) -> None:
    manifest = manifest_of(extension)
    platforms = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"]
    assert manifest["optionalDependencies"] == {f"pi-mycelium-{name}": __version__ for name in platforms}
    assert "pi-package" in manifest["keywords"]
    assert list(manifest["peerDependencies"]) == ["@earendil-works/pi-coding-agent"]
    assert not {"scripts", "dependencies", "devDependencies"} & manifest.keys()
    with tarfile.open(extension) as archive:
        names = archive.getnames()
    doors = [*manifest["pi"]["extensions"], *manifest["exports"]["."].values(), "./LICENSE"]
    assert {door.replace("./", "package/", 1) for door in doors} <= set(names)
    assert sum(name.endswith("/SKILL.md") for name in names) == 2


def test_the_platform_package_holds_the_whole_folder_and_no_link(program: Path) -> None:
    with tarfile.open(program) as archive:
        members = {member.name: member for member in archive}
    wanted = {f"package/mycelium/{path.relative_to(FOLDER)}" for path in FOLDER.rglob("*") if not path.is_dir()}
    assert members.keys() == wanted | {"package/package.json", "package/LICENSE"}
    assert all(member.isfile() for member in members.values())
    assert members["package/mycelium/mycelium"].mode & 0o111 == 0o111
    manifest = manifest_of(program)
    assert manifest["name"] == "pi-mycelium-{}-{}".format(*manifest["os"], *manifest["cpu"])
    assert "scripts" not in manifest


def test_a_global_install_works_and_upgrade_and_removal_leave_the_journal(
    box: Sandbox, published: Registry, extension: Path
) -> None:
    pi(box, "install", "npm:pi-mycelium")
    assert assert_main_job(box, box.global_journal).startswith(f"{box.agent_dir}/npm/node_modules/pi-mycelium-")

    before, newer = snapshot(box.global_journal), __version__.rpartition(".")[0] + ".99"
    published.publish(extension, version=newer)
    pi(box, "install", f"npm:pi-mycelium@{newer}")
    installed = box.agent_dir / "npm/node_modules/pi-mycelium"
    assert json.loads((installed / "package.json").read_text())["version"] == newer
    assert snapshot(box.global_journal) == before
    assert "Tuesdays" in box.run([bash("mycelium read ops.md"), "done"]).tool_results[0].text

    before = snapshot(box.global_journal)
    pi(box, "remove", "npm:pi-mycelium")
    assert not installed.exists()
    assert snapshot(box.global_journal) == before


@pytest.mark.usefixtures("published")
def test_a_project_install_works_and_plain_node_can_import_it(box: Sandbox) -> None:
    pi(box, "install", "-l", "npm:pi-mycelium")
    assert assert_main_job(box, box.project_journal, "--approve").startswith(f"{box.project}/.pi/npm/")
    assert not box.global_journal.exists()

    code = "import { createMyceliumExtension } from 'pi-mycelium'; console.log(typeof createMyceliumExtension({}))"
    said = subprocess.check_output([NODE, "--input-type=module", "-e", code], cwd=box.project / ".pi/npm", env=box.env)
    assert said == b"function\n"


def test_the_tarballs_install_with_no_registry(box: Sandbox, program: Path) -> None:
    steps = example("install.md", "text", "npm:").replace("pi-mycelium-linux-x64", manifest_of(program)["name"])
    (box.project / "dist").symlink_to(ROOT / "dist")
    subprocess.run(["bash", "-ec", steps], cwd=box.project, env=box.env, stdin=subprocess.DEVNULL, check=True)
    assert "/node_modules/pi-mycelium-" in assert_main_job(box, box.global_journal)


@pytest.mark.parametrize("cause", ["an unsupported platform", "--omit=optional"])
def test_without_its_platform_package_it_falls_to_path_then_to_the_notice(
    box: Sandbox, published: Registry, program: Path, tmp_path: Path, cause: str
) -> None:
    if cause == "--omit=optional":
        pi(box, "install", "npm:pi-mycelium", npm_config_omit="optional")
    else:
        published.publish(program, os=["aix"])
        pi(box, "install", "npm:pi-mycelium")
    alone = box.run(["done"])
    assert alone.returncode == 0
    assert "UNAVAILABLE" in alone.section()

    on_path = tmp_path / "bin" / "mycelium"
    on_path.write_text('#!/bin/sh\n[ "$1" = --version ] && echo mycelium 0.2.1\n')
    on_path.chmod(0o755)
    assert "0.2.1, which does not fit" in box.run(["done"]).section()

    on_path.unlink()
    on_path.symlink_to(FOLDER / "mycelium")
    assert assert_main_job(box, box.global_journal) == str(FOLDER / "mycelium")


def test_a_clone_uses_its_own_build(box: Sandbox, tmp_path: Path) -> None:
    clone = commit_checkout(tmp_path / "the clone")
    (clone / "dist").mkdir()
    (clone / "dist" / "mycelium").symlink_to(BINARY)
    pi(box, "install", clone)
    # The agent gets the unpacked program itself, which spares each call the launcher.
    assert assert_main_job(box, box.global_journal).startswith(f"{box.home}/.cache/mycelium/builds/")


def test_a_git_url_uses_the_program_on_path(box: Sandbox, registry: Registry, tmp_path: Path) -> None:
    (registry.folder / "owner").mkdir()
    (commit_checkout(tmp_path / "source") / ".git").rename(registry.folder / "owner" / "mycelium.git")
    (tmp_path / "bin" / "mycelium").symlink_to(FOLDER / "mycelium")
    pi(box, "install", f"{registry.url}/owner/mycelium.git")
    assert assert_main_job(box, box.global_journal) == str(FOLDER / "mycelium")


def test_the_root_manifest_offers_what_the_extension_does() -> None:
    def offered(folder: Path) -> dict[str, list[Path]]:
        manifest = json.loads((folder / "package.json").read_text())
        return {kind: [folder / path for path in paths] for kind, paths in manifest["pi"].items()}

    assert offered(ROOT) == offered(EXTENSION)
