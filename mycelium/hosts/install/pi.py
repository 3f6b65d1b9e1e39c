"""Pi, which is given the unpacked extension through its own `pi install`."""

import os
import re
import shlex
import shutil
import subprocess

from mycelium.hosts import pi_packages
from mycelium.hosts.install import steps, unpacking
from mycelium.hosts.install.documents import Config
from mycelium.hosts.install.draft import Draft
from mycelium.hosts.install.steps import Step
from mycelium.hosts.pi_packages import Package
from mycelium.journal import text
from mycelium.journal.errors import MyceliumError

_TIMEOUT_SECONDS = 120


def pi(draft: Draft) -> None:
    settings, launcher = Config(f"{draft.home}/settings.json"), f"{unpacking.folder()}/bin/mycelium"
    is_listed = _lists_ours(settings)
    if draft.is_installing:
        _refuse_another_copy(settings)
        is_right = steps.target_of(launcher) == draft.program or draft.program == launcher
        draft.steps += [] if is_right else [steps.link(launcher, draft.program)]
    if is_listed != draft.is_installing:
        draft.steps.append(_command("install" if draft.is_installing else "remove", settings.path))
    if not draft.is_installing and "pi" not in draft.other_hosts and os.path.islink(launcher):
        draft.steps.append(steps.unlink(launcher))
    servers = draft.config(f"{draft.home}/mcp.json")
    draft.save(servers, draft.server(servers, "mcpServers", exposure="direct"))


def _packages(settings: Config) -> list[Package]:
    return list(pi_packages.listed(settings.get(("packages",), list), os.path.dirname(settings.path)))


def _is_ours(package: Package) -> bool:
    return package.folder is not None and os.path.realpath(package.folder) == os.path.realpath(unpacking.folder())


def _lists_ours(settings: Config) -> bool:
    return any(map(_is_ours, _packages(settings)))


def _refuse_another_copy(settings: Config) -> None:
    for package in _packages(settings):
        if package.is_mycelium and not package.is_gone and not _is_ours(package):
            raise settings.fault(
                f"has Mycelium already, as {package.source}, and Pi would load both",
                f"keep that, or run `pi remove {shlex.quote(package.folder or package.source)}`",
            )


def _command(verb: str, settings_path: str) -> Step:
    program = shutil.which("pi")
    if not program:
        raise MyceliumError("`pi` is not on PATH; nothing was changed; install Pi, then run this again")
    steps.require_writable(os.path.realpath(settings_path))
    shown = shlex.join(["pi", verb, unpacking.folder()])

    def run() -> str | None:
        remark = steps.back_up(settings_path)
        try:
            done = subprocess.run(
                [program, verb, unpacking.folder()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise MyceliumError(f"`{shown}` did not end within {_TIMEOUT_SECONDS} s") from None
        if done.returncode:
            said = done.stdout.decode(errors="replace")
            cause = re.search(r"(?m)^\w*Error\b.*", said)  # Node prints it between source lines and a stack
            raise MyceliumError(f"`{shown}` exited {done.returncode}: {text.summary(cause[0] if cause else said, 300)}")
        if _lists_ours(Config(settings_path)) != (verb == "install"):
            raise MyceliumError(f"`{shown}` reported success, but did not change {settings_path}")
        return remark

    return Step(f"run `{shown}`", run)
