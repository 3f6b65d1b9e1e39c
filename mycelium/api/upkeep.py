"""The methods of `Journal` that are for people: import, forget, checks, sync and the report."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from mycelium.api.handle import Handle, storage_errors
from mycelium.journal import disk, limits
from mycelium.journal.store import Progress, silent

if TYPE_CHECKING:
    from mycelium.journal.advice import Finding
    from mycelium.journal.doctor import Checkup
    from mycelium.journal.forgetting import Erased
    from mycelium.journal.forgetting_text import Blanked
    from mycelium.journal.importing import Imported
    from mycelium.journal.prune import Pruned
    from mycelium.sync.syncing import Synced


class Upkeep(Handle):
    @storage_errors()
    def import_folder(
        self,
        folder: str | os.PathLike[str],
        *,
        rationale: str = "",
        allow_secret: bool = False,
        progress: Progress = silent,
    ) -> Imported:
        from mycelium.journal import importing

        return importing.import_folder(
            self.store, os.fspath(folder), rationale=rationale, allow_secret=allow_secret, progress=progress
        )

    @storage_errors()
    def forget(self, path: str, *, yes: bool = False, recursive: bool = False, rationale: str = "") -> Erased:
        """Without `yes`, only say what would be erased."""
        from mycelium.journal import forgetting

        erased = forgetting.forget(self.store, path, yes=yes, recursive=recursive, rationale=rationale)
        return erased._replace(elsewhere=self._clear_copies(None, erased.names)) if yes else erased

    @storage_errors()
    def forget_text(self, text: str | bytes, *, yes: bool = False, rationale: str = "") -> Blanked:
        """Without `yes`, only say what would be blanked."""
        from mycelium.journal import forgetting_text

        given = limits.utf8("the text", text) if isinstance(text, str) else text
        blanked = forgetting_text.forget_text(self.store, given, yes=yes, rationale=rationale)
        if yes:
            blanked.elsewhere = self._clear_copies(forgetting_text.parse(given), [])
        return blanked

    def _clear_copies(self, text: str | None, paths: list[str]) -> tuple[str, ...]:
        """The last report and the sync's git data. Also when nothing was found, as a run may have stopped here."""
        from mycelium.report.location import usual_place
        from mycelium.sync.forgetting import after_forget

        disk.remove(usual_place(self.store))
        return tuple(after_forget(self.store, text=text, paths=paths))

    @storage_errors()
    def check(self) -> Checkup:
        from mycelium.journal import doctor

        return doctor.check(self._existing())

    @storage_errors()
    def repair(self) -> list[Finding]:
        """Returns the problems that were there."""
        from mycelium.journal import doctor

        self._existing().create_root()
        return doctor.repair(self.store)

    @storage_errors()
    def prune(self, age: str) -> Pruned:
        from mycelium.journal import prune

        self._existing().create_root()
        return prune.prune(self.store, age)

    @storage_errors()
    def sync(self, remote: str | os.PathLike[str] | None = None, *, dry_run: bool = False) -> Synced:
        from mycelium.sync import syncing

        return syncing.sync(self.store, None if remote is None else os.fspath(remote), dry_run=dry_run)

    @storage_errors()
    def report(self, *, since: str = "", output: str | os.PathLike[str] | None = None) -> str:
        """Returns the page's path."""
        from mycelium.report import page

        return page.write(self._existing(), since, os.fspath(output) if output else None)
