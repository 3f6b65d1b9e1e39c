"""Whether Pi, started in a folder, would load our extension. Only Pi's settings are read; Pi is not run."""

import os
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from mycelium.hosts import pi_packages
from mycelium.hosts.pi_packages import Package
from mycelium.journal import checkout, locate

_NAME = "pi-mycelium"


class Install(NamedTuple):
    scope: str  # user or project
    source: str


class Attachment(NamedTuple):
    program: str | None  # `pi`, if it is on PATH
    installs: list[Install]
    warnings: list[str]

    def summary(self) -> str:
        if self.installs:
            return "attached: " + "; ".join(f"{source} ({scope} settings)" for scope, source in self.installs)
        return "not attached; " + ("run `mycelium install pi`" if self.program else "there is no `pi` on PATH")


def inspect(folder: str = ".") -> Attachment:
    agent, here = locate.pi_agent_folder(), os.path.realpath(folder)
    warnings: list[str] = []
    for_user = list(_loaded(agent, warnings))
    if os.path.isfile(f"{(by_hand := f'{agent}/extensions/{_NAME}')}/index.ts"):
        for_user.append(Package(by_hand, by_hand, is_turned_off=False))
    in_project = list(_loaded(f"{here}/.pi", warnings))
    if not in_project:
        for above in checkout.upward(here):
            if above != here and any(_loaded(f"{above}/.pi", [])):
                warnings.append(f"it is installed for {above}, and Pi loads that only when started in that very folder")
                break
    if len({package.identity for package in (*for_user, *in_project)}) > 1:
        warnings.append("it is installed from more than one source; keep one, and `pi remove` the others")
    by_scope = {"user": for_user, "project": in_project}
    installs = [Install(scope, each.folder or each.source) for scope, packages in by_scope.items() for each in packages]
    return Attachment(shutil.which("pi"), installs, warnings)


def _loaded(base: str, warnings: list[str]) -> Iterator[Package]:
    """Our packages in one settings file, if Pi would load them."""
    file = f"{base}/settings.json"
    try:
        settings = pi_packages.load(file)
    except (OSError, ValueError) as error:
        warnings.append(f"{file} cannot be read ({error}); mend it")
        return
    for package in pi_packages.listed(settings.get("packages"), base):
        if package.folder and package.is_gone:
            if "mycelium" in os.path.relpath(package.folder, base):
                warnings.append(f"{file} names {package.folder}, which is gone; run `mycelium install pi`")
        elif package.is_mycelium:
            if package.is_turned_off:
                warnings.append(f"{file} turns its extension off; turn it on with `pi config`")
            else:
                yield package
