"""Running the real program under strace, which can kill it at a system call or make one fail."""

import shutil
import subprocess
from collections.abc import Sequence

from tests.support.cli import Cli


def under_strace(
    cli: Cli, options: list[str], arguments: Sequence[str], stdin: str = "", trace: str = "/dev/null"
) -> subprocess.CompletedProcess[bytes]:
    assert shutil.which("strace"), "these tests need strace"
    command = ["strace", "-o", trace, *options, cli.program, *arguments]
    env = cli.env | {"PYTHONDONTWRITEBYTECODE": "1"}  # or the first run would make more calls than the next
    done = subprocess.run(command, input=stdin.encode(), capture_output=True, env=env, cwd=cli.cwd)
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return done
