"""Clearing the single file's cache of other builds, and of what a killed unpacking left."""

import fcntl
import os
import shutil
import time
from contextlib import suppress

# A build that is just starting has no lock yet, and two builds used in turn should not keep evicting each other.
_SPARED_SECONDS = 3600


def clear(beside: str) -> None:
    cache = os.path.dirname(beside)
    for name in os.listdir(cache):
        folder = os.path.join(cache, name)
        with suppress(OSError):  # in use, or another run cleared it first
            if name.startswith("scrap.") and _is_idle(folder):
                shutil.rmtree(folder)
            elif name.startswith("build-") and folder != beside:
                _clear_build(folder, scrap=os.path.join(cache, f"scrap.{name}.{os.getpid()}"))


def _clear_build(folder: str, scrap: str) -> None:
    marker = os.path.join(folder, "in-use")
    with open(marker, "ab") as held:
        if not _is_idle(marker):
            return
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.rename(folder, scrap)  # so that no launcher finds half of a build
    shutil.rmtree(scrap)


def _is_idle(path: str) -> bool:
    return time.time() - os.stat(path).st_mtime > _SPARED_SECONDS
