"""The sync's part of `forget`: finding out what has left this machine, and clearing the git data here."""

import os
from collections.abc import Iterator

import orjson

from mycelium.journal import disk
from mycelium.journal.blanking import Eraser
from mycelium.journal.errors import MyceliumError
from mycelium.journal.store import SYNC, Store
from mycelium.sync import address, rules, status
from mycelium.sync import state as states
from mycelium.sync.repository import Repository

_PURGE = [
    "to purge the remote: run `mycelium sync`, replace the remote with a new, empty repository at the same address, "
    "and run `mycelium sync` again",
    "other machines keep it in their history until `forget` is run there too; if it is a credential, revoke it",
]


def after_forget(store: Store, *, text: str | None, paths: list[str]) -> list[str]:
    """Delete all the sync's git data, pushed or not; the next sync fetches what it needs. Call it outside the lock.

    `text` is what was blanked, or else `paths` are the names that the erased notes had. Returns lines for the user.
    """
    if not os.path.isdir(store.resolve(SYNC)):
        return []
    with states.one_at_a_time(store):
        state, repository = states.load(store), Repository(store)
        try:
            has_left = _holds(repository, [state.commit] if state.commit else [], text, paths)
            # The log at the tip names every note that ever left, but of a text only the whole history could tell.
            is_unknown = text is not None and repository.is_shallow()
            may_have_left = has_left or is_unknown or _holds(repository, list(state.in_doubt), text, paths)
        except MyceliumError:  # the history was cleared, and no sync has fetched it since
            has_left, may_have_left = any(path in state.base for path in paths), True
        if may_have_left:
            disk.replace(store.at(status.TIP_ONLY), b"")
        repository.discard()
        status.record_success(store)  # git's last words may have quoted it
    known = status.remote(store)
    remote = address.shown(known or "the remote")
    if not may_have_left:
        return [f"it was never sent to {remote}, and the git data on this machine is cleared"] if known else []
    verdict = "has already left" if has_left else "may already have left"
    return [
        f"it {verdict} this machine: the history of {remote} keeps it, though no sync will put it back here",
        *_PURGE,
    ]


def _holds(repository: Repository, commits: list[str], text: str | None, paths: list[str]) -> bool:
    if not commits:
        return False
    if not repository.exists():
        raise MyceliumError("there is no history to look in")
    files = list(_files_ever_in(repository, commits))
    with repository.reading() as blobs:
        if text is not None:
            eraser = Eraser(text)
            return any(eraser.finds(blobs.require(blob)) for blob in dict(files))
        if not set(paths).isdisjoint(path for _, path in files):
            return True
        logs = (blobs.require(blob) for blob, path in files if rules.is_log(path) and repository.is_shallow())
        mentions = [b'"path":' + orjson.dumps(path) for path in paths]
        return any(mention in log for log in logs for mention in mentions)


def _files_ever_in(repository: Repository, commits: list[str]) -> Iterator[tuple[str, str]]:
    """The blob and path of each file, in each of its versions."""
    changes = ("log", "-m", "--root", "--raw", "--no-abbrev", "--no-renames", "--diff-filter=d", "--format=", "-z")
    words = os.fsdecode(repository.git.run(*changes, *commits, "--")).split("\0")
    return ((facts.split()[3], path) for facts, path in zip(words[::2], words[1::2], strict=False))
