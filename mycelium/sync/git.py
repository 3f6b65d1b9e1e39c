"""Running git on the sync's own repository, and on no other.

Local commands see none of the user's settings. Those that reach a remote need the credential helpers, proxies and
ssh settings, so they see them all, with the few that could run a hook or change a push overruled.
"""

import os
import signal
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from mycelium.journal import text
from mycelium.journal.errors import MyceliumError
from mycelium.sync import address

REMOTE = "mycelium-journal"
_NO_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_TRANSPORT_VARIABLES = (
    *("GIT_SSH", "GIT_ASKPASS", "GIT_TERMINAL_PROMPT", "GIT_SSL_", "GIT_PROXY_", "GIT_HTTP_", "GIT_ALLOW_PROTOCOL"),
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_"),
    "GIT_CONFIG_VALUE_",
)
_OVERRULED = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.logAllRefUpdates=false",
    "core.compression=1",
    "core.commitGraph=false",
    "maintenance.auto=false",
    "gc.autoDetach=false",
    "push.gpgSign=false",
    "push.followTags=false",
    "push.recurseSubmodules=no",
    "push.negotiate=false",
    "push.pushOption=",
    "fetch.recurseSubmodules=no",
    "protocol.ext.allow=never",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
)
_CREDENTIAL_TROUBLE = (
    "could not read username",
    "could not read password",
    "authentication failed",
    "permission denied (",
)


class RemoteError(MyceliumError):
    """The remote could not be reached, or would not do what was asked."""


class LocalError(MyceliumError):
    """Git failed on our own repository."""


class Git:
    def __init__(self, folder: str, remote: str = "") -> None:
        self.folder = folder
        self.remote = remote
        self._settings: tuple[str, ...] = _OVERRULED

    @contextmanager
    def asking_once(self) -> Iterator[None]:
        """A sync reaches the remote several times, so git keeps a typed password in memory until the block ends."""
        if not (_has_terminal() and self.remote.startswith(("http://", "https://"))):
            yield
            return
        import shlex
        import tempfile

        with tempfile.TemporaryDirectory() as private:
            socket = f"--socket={private}/s"
            self._settings = (*_OVERRULED, f"credential.helper=cache --timeout=120 {shlex.quote(socket)}")
            try:
                yield
            finally:
                self._settings = _OVERRULED
                self.succeeds("credential-cache", socket, "exit")

    def run(self, *arguments: str, stdin: IO[bytes] | None = None) -> bytes:
        code, out, said = self._complete(arguments, stdin)
        if code:
            raise LocalError(f"git {arguments[0]} failed in {self.folder}: {_gist(said)}")
        return out

    def succeeds(self, *arguments: str) -> bool:
        return self._complete(arguments)[0] == 0

    def ask_remote(self, *arguments: str, seconds: float) -> bytes:
        """`seconds` does not apply on a terminal, where a person may be typing a password."""
        name = address.shown(self.remote)
        try:
            code, out, said = self._complete(arguments, reach=True, seconds=None if _has_terminal() else seconds)
        except subprocess.TimeoutExpired:
            raise RemoteError(
                f"{name} did not answer within {seconds:g} s; the notes are safe here, so try later"
            ) from None
        if code == 0:
            return out
        gist = _gist(address.shown(line, self.remote) for line in said)
        if any(sign in gist.lower() for sign in _CREDENTIAL_TROUBLE):
            raise RemoteError(f"{name} needs credentials ({gist}); set up a git credential helper or an ssh key")
        verb = "push to" if arguments[0] == "push" else "reach"
        raise RemoteError(f"cannot {verb} {name} ({gist}); the notes are safe here, so check the remote and sync again")

    @contextmanager
    def process(
        self,
        arguments: Sequence[str],
        stdin: IO[bytes] | int = subprocess.PIPE,
        stderr: int = subprocess.DEVNULL,
        *,
        reach: bool = False,
    ) -> Iterator[subprocess.Popen[bytes]]:
        """A running git, which ends with the block."""
        command = ["git", f"--git-dir={self.folder}", *(word for one in self._settings for word in ("-c", one))]
        if reach:
            command.append(f"--config-env=remote.{REMOTE}.url=MYCELIUM_REMOTE")
        # In a session of its own, ssh finds no terminal to prompt on, and can be ended together with git.
        apart = reach and not _has_terminal()
        try:
            started = subprocess.Popen(
                [*command, *arguments],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                cwd=os.path.dirname(self.folder),
                env=self._environment(reach),
                start_new_session=apart,
            )
        except FileNotFoundError as error:
            if error.filename != "git":
                raise
            raise MyceliumError("git is not on PATH; install it to sync") from None
        with started:
            try:
                yield started
            finally:
                if started.returncode is None:
                    if reach and not apart:
                        _end_descendants(started.pid)
                    _end(started, whole_group=apart)

    def _complete(
        self,
        arguments: Sequence[str],
        stdin: IO[bytes] | None = None,
        reach: bool = False,
        seconds: float | None = None,
    ) -> tuple[int, bytes, list[str]]:
        with self.process(arguments, stdin or subprocess.DEVNULL, subprocess.PIPE, reach=reach) as started:
            out, said = started.communicate(timeout=seconds)
        return started.returncode, out, said.decode(errors="replace").splitlines()

    def _environment(self, reach: bool) -> dict[str, str]:
        kept = ("GIT_EXEC_PATH", *(_TRANSPORT_VARIABLES if reach else ()))
        found = {
            name: value for name, value in os.environ.items() if not name.startswith("GIT_") or name.startswith(kept)
        }
        found |= {"LC_ALL": "C", "GIT_DEFAULT_REF_FORMAT": "files", "MYCELIUM_REMOTE": self.remote}
        if not reach or self._is_own_folder():
            found |= _NO_SETTINGS
        if not _has_terminal():
            found |= {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
        return found

    def _is_own_folder(self) -> bool:
        """Such a remote's side of a push runs here too, where it would pick up the user's global hooks."""
        folder = address.folder_of(self.remote)
        return bool(folder and os.path.isdir(folder) and os.stat(folder).st_uid == os.geteuid())


def _has_terminal() -> bool:
    return os.isatty(0) and os.isatty(2)


def _end(started: subprocess.Popen[bytes], *, whole_group: bool) -> None:
    """Gently first, so that git takes its lock files away."""
    for how in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            (os.killpg if whole_group else os.kill)(started.pid, how)
            started.wait(1)
            return


def _end_descendants(ancestor: int) -> None:
    """Git does not take its helpers with it, and one at a password prompt would keep the terminal with its echo off."""
    with suppress(OSError, ValueError):
        listing = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True, check=False).stdout
        parents = {int(child): int(parent) for child, parent in map(bytes.split, listing.splitlines())}
        family = [ancestor]
        for member in family:
            family += [child for child, parent in parents.items() if parent == member]
        for member in reversed(family[1:]):
            with suppress(ProcessLookupError):
                os.kill(member, signal.SIGTERM)


def _gist(lines: Iterable[str]) -> str:
    """What git said, without its advice."""
    noise = ("hint:", "To ", "Please make sure", "and the repository exists", "error: failed to push some refs")
    kept = [line.strip().removeprefix("fatal: ") for line in lines if line.strip() and not line.startswith(noise)]
    return text.summary("; ".join(kept), 400) or "git gave no reason"
