"""Whether Pi, started in a folder, would load our extension. Only Pi's settings are read; Pi is not run."""

import os
import re
import shutil
from collections.abc import Iterator
from typing import NamedTuple

import orjson

from mycelium.journal import checkout, locate, text

_NAME = "pi-mycelium"
_REMOTE = re.compile(r"npm:|git:|git@|[a-z+]+://")
_OURS = re.compile(r"[:/](?:pi-)?mycelium(?:\.git)?(?:[@#].*)?/?$")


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
    installs = [Install("user", source) for source in _sources(agent, warnings)]
    if os.path.isfile(f"{(by_hand := f'{agent}/extensions/{_NAME}')}/index.ts"):
        installs.append(Install("user", by_hand))
    in_project = [Install("project", source) for source in _sources(f"{here}/.pi", warnings)]
    if not in_project:
        for above in checkout.upward(here):
            if above != here and any(_sources(f"{above}/.pi", [])):
                warnings.append(f"it is installed for {above}, and Pi loads that only when started in that very folder")
                break
    if len({_identity(install.source) for install in (*installs, *in_project)}) > 1:
        warnings.append("it is installed from more than one source; keep one, and `pi remove` the others")
    return Attachment(shutil.which("pi"), [*installs, *in_project], warnings)


def _identity(source: str) -> str:
    """Pi loads a package once even if both scopes name it, at whatever versions."""
    return re.sub(r"(?<=mycelium)(?:\.git)?[@#].*", "", source) if _REMOTE.match(source) else source


def _sources(base: str, warnings: list[str]) -> Iterator[str]:
    """Our packages in one settings file, if Pi would load them."""
    file = f"{base}/settings.json"
    try:
        settings = _json(file)
    except (OSError, ValueError) as error:
        warnings.append(f"{file} cannot be read ({error}); mend it")
        return
    packages = settings.get("packages")
    for package in packages if isinstance(packages, list) else ():
        source = package.get("source") if isinstance(package, dict) else package
        if not isinstance(source, str) or "\0" in source:
            continue
        if not _REMOTE.match(source):
            source = os.path.normpath(os.path.join(base, os.path.expanduser(source)))
            if not os.path.exists(source):
                if "mycelium" in os.path.relpath(source, base):
                    warnings.append(f"{file} names {source}, which is gone; run `mycelium install pi`")
                continue
        if not _is_ours(source):
            continue
        if isinstance(package, dict) and package.get("extensions") == []:
            warnings.append(f"{file} turns its extension off; turn it on with `pi config`")
        else:
            yield source


def _is_ours(source: str) -> bool:
    if _REMOTE.match(source):
        return bool(_OURS.search(source))
    try:
        return "mycelium" in str(_json(f"{source}/package.json").get("name", os.path.basename(source)))
    except (OSError, ValueError):
        return False


def _json(path: str) -> dict[str, object]:
    if not os.path.isfile(path):
        return {}
    with open(path, "rb") as file:
        decoded = text.decode(file.read())
    if decoded is None:
        raise ValueError("it is not UTF-8 text")
    loaded = orjson.loads(decoded.strip() or "{}")
    return loaded if isinstance(loaded, dict) else {}
