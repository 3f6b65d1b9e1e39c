"""A bare repository in `_local`: a disposable copy of the remote's history, and the place to build a commit."""

import hashlib
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import IO, NamedTuple

from mycelium.journal import clock, disk
from mycelium.journal.errors import MyceliumError, Refused
from mycelium.journal.store import SYNC, Store
from mycelium.sync import address
from mycelium.sync.git import REMOTE, Git, LocalError, RemoteError

FOLDER = f"{SYNC}/git"
SCRATCH = f"{FOLDER}.new"  # for work in hand; whatever a kill leaves there goes with the next sync or `forget`
FETCHED = "refs/mycelium/fetched"
_PROPOSED = "refs/mycelium/proposed"
_DAMAGED = f"the copy of the remote's history is damaged; delete {FOLDER} and sync again"
_GREETING_SECONDS, _TRANSFER_SECONDS = 30, 900
_LONGEST_LISTING_BYTES = 128 << 20


class Head(NamedTuple):
    branch: str
    commit: str = ""  # none on an empty remote


class File(NamedTuple):
    mode: str
    blob: str
    size: int


def blob_id(content: bytes) -> str:
    """Git's name for these bytes."""
    digest = hashlib.sha1(b"blob %d\0" % len(content), usedforsecurity=False)
    digest.update(content)
    return digest.hexdigest()


class Repository:
    """Use it only while holding the sync lock."""

    def __init__(self, store: Store, remote: str = "") -> None:
        self._folder = store.resolve(FOLDER)
        self._scratch = store.resolve(SCRATCH)
        self.git = Git(self._folder, remote)

    def exists(self) -> bool:
        return os.path.isdir(self._folder)

    def prepare(self) -> None:
        disk.remove(self._scratch)
        if not self.exists():
            Git(self._scratch).run("init", "--quiet", "--bare", "--template=", "--object-format=sha1")
            disk.rename(self._scratch, self._folder)
        for reference in (FETCHED, _PROPOSED, "packed-refs", "shallow"):  # left by a git that was killed
            disk.remove(f"{self._folder}/{reference}.lock")

    def discard(self) -> None:
        # Renamed first, so that a kill leaves no half of a repository in use.
        disk.remove(self._scratch)
        if self.exists():
            disk.rename(self._folder, self._scratch)
            disk.remove(self._scratch)

    def is_sound(self) -> bool:
        return self.git.succeeds("fsck", "--connectivity-only", "--no-dangling")

    def tidy(self) -> None:
        self.git.succeeds("gc", "--auto", "--quiet")

    def drop_unreachable(self, tip: str) -> None:
        """Delete all that is not in the history of the last commit fetched. An empty remote has none."""
        for reference in (_PROPOSED,) if tip else (_PROPOSED, FETCHED):
            self.git.run("update-ref", "-d", reference)
        packs = f"{self._folder}/objects/pack"
        for name in disk.names_in(packs):
            if name.endswith(".keep") or not name.startswith("pack-"):  # left by a git that was killed
                disk.remove(f"{packs}/{name}")
        self.git.run("repack", "-a", "-d", "-q", "-n", "--window=0", "--no-write-bitmap-index")
        self.git.run("prune", "--expire=now")

    def keep_only(self, tip: str) -> None:
        """Make this a shallow repository of the last commit fetched. Later fetches bring only what follows it."""
        done = f"{self._folder}/cut-at"
        if not tip or (disk.lstat(done) and disk.read(done) == tip.encode()):
            return
        disk.replace(f"{self._folder}/shallow", f"{tip}\n".encode())
        self.drop_unreachable(tip)
        disk.replace(done, tip.encode())

    def is_shallow(self) -> bool:
        return bool(disk.lstat(f"{self._folder}/shallow"))

    def head(self, known_branch: str) -> Head:
        """Where the remote stands. The journal is on the branch that a plain `git clone` would check out."""
        listing = self.git.ask_remote(
            "ls-remote", "--symref", REMOTE, "HEAD", "refs/heads/*", seconds=_GREETING_SECONDS
        )
        rows = [line.split("\t") for line in listing.decode(errors="replace").split("\n") if line.count("\t") == 1]
        branches = {name: commit for commit, name in rows if name.startswith("refs/heads/") and " " not in commit}
        default = [target.removeprefix("ref: ") for target, name in rows if name == "HEAD"]
        for branch in (known_branch, *default, "refs/heads/main", "refs/heads/master", *sorted(branches)):
            if commit := branches.get(branch):
                if len(commit) != 40:
                    raise Refused(f"{address.shown(self.git.remote)} is a SHA-256 repository; sync needs a plain one")
                return Head(branch, commit)
        return Head(self._unborn_branch())

    def _unborn_branch(self) -> str:
        """Only a clone is told which branch an empty remote expects."""
        probe = self._scratch
        with suppress(MyceliumError):
            clone = ("clone", "--quiet", "--bare", "--no-local", "--template=", "--", self.git.remote, probe)
            self.git.ask_remote(*clone, seconds=_GREETING_SECONDS)
        try:
            return Git(probe).run("symbolic-ref", "HEAD").decode(errors="replace").strip()
        except LocalError:
            return "refs/heads/main"
        finally:
            disk.remove(probe)

    def fetched(self) -> str:
        return self.git.run("for-each-ref", "--format=%(objectname)", FETCHED).decode().strip()

    def fetch(self, head: Head) -> Head:
        """Returns the head that came, which may be a newer one."""
        if not head.commit or self.fetched() == head.commit:
            return head
        quiet = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-prune")
        self.git.ask_remote("fetch", *quiet, REMOTE, f"+{head.branch}:{FETCHED}", seconds=_TRANSFER_SECONDS)
        return head._replace(commit=self.fetched())

    def push(self, commit: str, head: Head) -> RemoteError | None:
        """`commit` follows `head`. It fails if another machine came first."""
        # A plain push would also succeed on a remote that was purged meanwhile, and give it the old history back.
        unmoved = f"--force-with-lease={head.branch}:{head.commit}"
        try:
            self.git.ask_remote("push", "-q", unmoved, REMOTE, f"{commit}:{head.branch}", seconds=_TRANSFER_SECONDS)
        except RemoteError as error:
            return error
        self.git.run("update-ref", FETCHED, commit)
        return None

    def descends(self, commit: str, ancestor: str) -> bool:
        return commit == ancestor or bool(commit and self.git.succeeds("merge-base", "--is-ancestor", ancestor, commit))

    def files(self, commit: str) -> dict[str, File]:
        if not commit:
            return {}
        with self.git.process(["ls-tree", "-r", "-l", "-z", commit], subprocess.DEVNULL) as lister:
            assert lister.stdout
            # Trees can name each other so often that a tiny repository lists without end.
            listing = lister.stdout.read(_LONGEST_LISTING_BYTES)
            if len(listing) == _LONGEST_LISTING_BYTES:
                raise Refused("the remote holds over a million files, which no journal does; check its address")
            if lister.wait():
                raise LocalError(_DAMAGED)
        found = {}
        for row in os.fsdecode(listing).split("\0")[:-1]:
            facts, _, path = row.partition("\t")
            mode, _, blob, size = facts.split()
            found[path] = File(mode, blob, int(size) if size.isdigit() else 0)
        return found

    @contextmanager
    def reading(self) -> Iterator["Blobs"]:
        with ExitStack() as stack:
            yield Blobs(lambda: stack.enter_context(self.git.process(["cat-file", "--batch"])))

    @contextmanager
    def drafting(self) -> Iterator["Draft"]:
        import tempfile

        with tempfile.TemporaryFile(dir=os.path.dirname(self._folder)) as stream:
            yield Draft(self.git, stream)


class Blobs:
    """Files from the history, by blob id. Git is started when the first one is wanted."""

    def __init__(self, start: Callable[[], subprocess.Popen[bytes]]) -> None:
        self._reader = cache(start)

    def get(self, blob: str) -> bytes | None:
        requests, answers = self._reader().stdin, self._reader().stdout
        assert requests
        assert answers
        with suppress(BrokenPipeError):
            os.write(requests.fileno(), f"{blob}\n".encode())
        header = answers.readline().split()
        if header[-1:] == [b"missing"]:
            return None
        content = answers.read(int(header[2])) if len(header) == 3 else b""
        if answers.read(1) != b"\n" or blob_id(content) != blob:
            raise LocalError(_DAMAGED)
        return content

    def require(self, blob: str) -> bytes:
        if (content := self.get(blob)) is None:
            raise LocalError(_DAMAGED)
        return content


class Draft:
    """A commit in the making, as input for `git fast-import`. Git sees none of it before `commit`."""

    def __init__(self, git: Git, stream: IO[bytes]) -> None:
        self._git = git
        self._stream = stream
        self.changes: dict[str, str] = {}  # the blob at each path; none for a removal

    def add(self, path: str, content: bytes | None) -> None:
        """None removes the file."""
        if content is not None:
            self._stream.writelines([b"blob\ndata %d\n" % len(content), content, b"\n"])
        self.changes[path] = "" if content is None else blob_id(content)

    def commit(self, parent: str, author: str, message: str) -> str:
        lines = [
            f"commit {_PROPOSED}",
            "mark :1",
            f"committer {author} <mycelium@invalid> {clock.now() // clock.SECOND} +0000",
        ]
        lines += [f"data {len(message.encode())}", message, *([f"from {parent}"] if parent else [])]
        # Removals first, for a note that takes the place of a folder.
        for path, blob in sorted(self.changes.items(), key=lambda change: bool(change[1])):
            quoted = '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'
            lines.append(f"M 100644 {blob} {quoted}" if blob else f"D {quoted}")
        self._stream.write("\n".join([*lines, "", "get-mark :1", "done", ""]).encode())
        self._stream.seek(0)
        # Unrelated notes follow each other in the stream, so looking for deltas between them is wasted.
        return (
            self._git.run("fast-import", "--quiet", "--force", "--done", "--depth=0", stdin=self._stream)
            .decode()
            .strip()
        )
