"""One look at every note, to see which have changed. It is half of a search's time, so a scout may take it."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mycelium.journal import cache, disk, notes
from mycelium.journal.store import Store
from mycelium.search import scout

Stamps = dict[str, int]
Summary = tuple[int, dict[str, str]]  # the digest, and what was passed over


class Survey:
    """Each answer waits for the scout. Without one, or if it fails, the notes are looked at here."""

    def __init__(self, store: Store, reports: Iterator[Any] | None) -> None:
        self._store = store
        self.is_under_way = reports is not None
        self._reports = _findings(store) if reports is None else reports
        self._found: list[Any] = []

    def digest(self) -> int:
        """It changes when a stamp does."""
        return self._summary()[0]

    def passed_over(self) -> dict[str, str]:
        """By path, why anything that is no note was left out."""
        return self._summary()[1]

    def stamps(self) -> Stamps:
        stamps: Stamps = self._finding(1)
        return stamps

    def _summary(self) -> Summary:
        summary: Summary = self._finding(0)
        return summary

    def _finding(self, number: int) -> Any:
        self.is_under_way = False
        while len(self._found) <= number:
            report = next(self._reports, None)
            self._found = list(_findings(self._store)) if report is None else [*self._found, report]
        return self._found[number]


@contextmanager
def begin(store: Store, *, with_a_scout: bool) -> Iterator[Survey]:
    with scout.reports(lambda: _findings(store), wanted=with_a_scout) as reports:
        yield Survey(store, reports)


def digest_of(stamps: Stamps) -> int:
    return hash((zlib.crc32(os.fsencode("\0".join(stamps))), *stamps.values()))


def _findings(store: Store) -> Iterator[Summary | Stamps]:
    """The summary comes first, as it is all that is needed when nothing has changed."""
    stamps, passed_over = _walk(store)
    yield digest_of(stamps), passed_over
    yield stamps


def _walk(store: Store) -> tuple[Stamps, dict[str, str]]:
    """Visits what `notes.walk` does, but by descriptor, which takes a fifth less."""
    stamps: Stamps = {}
    passed_over: dict[str, str] = {}
    stamp, folders = cache.stamp, [""]
    for folder in folders:
        prefix, skipped = (f"{folder}/", ".") if folder else ("", "._")
        try:
            with disk.opened(store.at(folder), os.O_DIRECTORY) as descriptor, os.scandir(descriptor) as listed:
                for entry in listed:
                    if (name := entry.name)[0] in skipped:
                        continue
                    if entry.is_file(follow_symlinks=False):
                        try:
                            stamps[prefix + name] = stamp(entry.stat(follow_symlinks=False))
                        except FileNotFoundError:  # removed while we walked
                            continue
                    elif entry.is_dir(follow_symlinks=False):
                        folders.append(prefix + name)
                    else:
                        passed_over[prefix + name] = notes.why_passed_over(entry)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError as error:
            if not folder:
                raise PermissionError(error.errno, error.strerror, store.root) from None
            passed_over[folder] = error.strerror or "unreadable"
    return stamps, passed_over
