"""What every part of `Journal` works on."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from mycelium.journal import identity, locate
from mycelium.journal.errors import StorageError
from mycelium.journal.store import LOCK_TIMEOUT_SECONDS, Notify, Store, silent


@contextmanager
def storage_errors() -> Iterator[None]:
    """Callers catch `MyceliumError` alone, so the system's errors become ours."""
    try:
        yield
    except OSError as error:
        raise StorageError.of(error) from error


class Handle:
    @storage_errors()
    def __init__(
        self,
        mount: str | os.PathLike[str] | locate.Location | None = None,
        *,
        agent_id: str | None = None,
        session_id: str | None = None,
        notify: Notify = silent,
        lock_timeout: float = LOCK_TIMEOUT_SECONDS,
    ) -> None:
        self.location = mount if isinstance(mount, locate.Location) else locate.find(mount=os.fspath(mount or ""))
        self.store = Store(self.location.path, identity.current(agent_id, session_id), notify, lock_timeout)
        for notice in self.location.notices():
            notify(notice)

    @property
    def path(self) -> str:
        return self.store.root

    def _existing(self) -> Store:
        """A journal that was named must be there; the global one is just empty until its first use."""
        if self.location.scope != "global":
            self.store.require_root()
        return self.store
