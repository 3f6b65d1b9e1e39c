"""What there is to search at this moment: the notes, and the active evolve entries."""

import os
import zlib
from collections.abc import Iterator
from functools import cached_property
from stat import S_ISREG
from typing import NamedTuple

from mycelium.journal import cache, clock, disk, limits, text
from mycelium.journal.evolution import Event
from mycelium.journal.store import Store
from mycelium.search import listing, sections
from mycelium.search.sections import Place, Section
from mycelium.search.survey import Survey, digest_of

_ENTRY = "_evolve/"  # no note's path starts so


class Unreadable(Exception):
    """A note that is there, but is no text that we can read. It says why."""


class Changed(Exception):
    """A note is no longer as the index has it."""


class Opened(NamedTuple):
    stamp: int
    modified: int
    sections: Iterator[Section]


class Sources:
    """Each source has a name, which for a note is its path, and a stamp that changes when it does."""

    def __init__(self, store: Store, active: list[Event], survey: Survey, last_logged_change: int) -> None:
        self.store = store
        self.survey = survey
        self.last_logged_change = last_logged_change
        self.entries = {_ENTRY + event.id: event for event in active}
        self._entry_stamps = {name: zlib.crc32(event.entry.raw) + 1 for name, event in self.entries.items()}

    @cached_property
    def stamps(self) -> dict[str, int]:
        return self._entry_stamps | self.survey.stamps()

    @property
    def digest(self) -> int:
        """Not kept, as the survey is taken again if its scout dies, and this must then fit the new stamps."""
        return hash((digest_of(self._entry_stamps), self.survey.digest()))

    def has(self, name: str) -> bool:
        """While the survey is under way, any note is taken to be there."""
        if name.startswith(_ENTRY):
            return name in self.entries
        return self.survey.is_under_way or name in self.stamps

    def path_of(self, name: str) -> str:
        return self.entries[name].entry.file if name in self.entries else name

    def open(self, name: str) -> Opened | None:
        """A source as it is now, or None if it is gone. Reading its sections may raise `Unreadable`."""
        if event := self.entries.get(name):
            return Opened(self.stamps[name], event.entry.moment, sections.of_text(_text_of(event)))
        read_at = clock.now()
        found = disk.lstat(self.store.at(name)) if name in self.stamps else None
        if found is None or not S_ISREG(found.st_mode):
            return None
        return Opened(cache.settled_stamp(found, read_at), found.st_mtime_ns, self._sections(name, found.st_size))

    def _sections(self, path: str, size: int) -> Iterator[Section]:
        if size > limits.NOTE_BYTES:
            raise Unreadable("larger than a note may be")
        try:
            with disk.opened(self.store.at(path)) as descriptor:
                yield from sections.of_file(descriptor)
        except sections.NotText:
            raise Unreadable("not UTF-8 text") from None
        except PermissionError as error:
            raise Unreadable(error.strerror) from None
        except (FileNotFoundError, NotADirectoryError):
            raise Changed from None

    def title_of(self, name: str, beginning: str) -> str:
        """What a source is called, which counts as part of each of its passages."""
        if event := self.entries.get(name):
            return event.target
        folder, _, file = name.rpartition("/")
        is_titled = beginning.lstrip().startswith(("#", "---"))
        return f"{folder} {file.removesuffix('.md')} {listing.title_of(beginning) if is_titled else ''}"

    def text_at(self, name: str, place: Place) -> str:
        """The index holds words, not text, so what is shown always comes from the note itself."""
        if event := self.entries.get(name):
            content = _text_of(event).encode()[place.start : place.start + place.size]
        else:
            try:
                with disk.opened(self.store.at(name)) as descriptor:
                    content = os.pread(descriptor, place.size, place.start)
            except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError):
                raise Changed from None
        if zlib.crc32(content) != place.checksum:
            raise Changed
        return text.decode(content) or ""


def _text_of(event: Event) -> str:
    label = f"{event.kind} {event.target}".rstrip()
    return f"{label}: {event.rationale}".replace("\0", " ")
