"""A real file system that is small enough to fill: a tmpfs in a mount namespace of its own, which needs no root."""

import errno
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tests.support.cli import Cli


@dataclass(frozen=True)
class SmallDisk:
    cli: Cli  # runs on the disk's journal
    mount: Path  # that journal, as the test's own process can reach it

    def fill(self, leaving: int = 0) -> None:
        with open(self.mount.parent / "filler", "ab", buffering=0) as filler:
            try:
                while True:
                    filler.write(bytes(4096))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
            filler.truncate(filler.tell() - leaving)

    def free(self) -> None:
        (self.mount.parent / "filler").unlink()


@contextmanager
def small_disk(cli: Cli, kibibytes: int) -> Iterator[SmallDisk]:
    place = cli.cwd / "small-disk"
    place.mkdir()
    script = f'mount -t tmpfs -o size={kibibytes}k tmpfs "$0" && echo mounted && read -r _'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", script, place], **pipes) as holder:
        assert holder.stdout.readline() == b"mounted\n", "these tests need user namespaces (`unshare -rm`)"
        program = cli.cwd / "on-small-disk"
        entering = f"nsenter --target {holder.pid} --user --mount --preserve-credentials"
        program.write_text(f'#!/bin/sh\nexec {entering} {shlex.quote(str(cli.program))} "$@"\n')
        program.chmod(0o755)
        inside = replace(cli, mount=place / "journal", program=program)
        yield SmallDisk(inside, Path(f"/proc/{holder.pid}/root{place}/journal"))
