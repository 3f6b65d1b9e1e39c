"""Saving hand edits as they happen. watchdog says where to look; what is then on disk decides what is logged."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from mycelium.journal import clock, external, paths
from mycelium.journal.errors import MyceliumError
from mycelium.journal.paths import NotePath
from mycelium.journal.store import Store

if TYPE_CHECKING:
    from watchdog.observers.api import BaseObserver

_QUIET_SECONDS = 0.2  # an editor's save is several steps, between which the note may be missing or empty
_LONGEST_WAIT_SECONDS = 2.0
_POLL_SECONDS = 2.0
_HOLD_SECONDS = 10.0
_PARTING_SECONDS = 2.0


class Watcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._wake = threading.Condition()
        self._touched: dict[NotePath, tuple[float, float]] = {}  # when first and last
        self._folders: set[NotePath] = set()
        self._held: dict[NotePath, float] = {}
        self._is_ending = False
        self._observer: BaseObserver | None = None
        self._can_watch = True
        self._complaint = ""
        self.is_watching = threading.Event()

    @contextmanager
    def running(self, after_seconds: float = 0) -> Iterator["Watcher"]:
        """Watch in the background. Edits made before it begins are found too."""
        thread = threading.Thread(target=self._watch, args=(after_seconds,), daemon=True)
        thread.start()
        try:
            yield self
        finally:
            with self._wake:
                self._is_ending = True
                self._wake.notify()
            thread.join(_PARTING_SECONDS)

    def hold(self, path: NotePath) -> None:
        """Leave a note alone for a while, because its author will log the change."""
        with self._wake:
            self._held[path] = time.monotonic() + _HOLD_SECONDS

    def release(self, path: NotePath) -> None:
        with self._wake:
            self._held.pop(path, None)
            self._wake.notify()

    def _watch(self, after_seconds: float) -> None:
        with self._wake:
            self._wake.wait_for(lambda: self._is_ending, after_seconds)
        needs_scan = True
        while True:
            with self._wake:
                is_last = self._is_ending
                due = self._take_due()
                folders = self._folders & set(due)
                self._folders -= folders
            try:
                if needs_scan or is_last or folders:
                    needs_scan = not self._scan(folders, observe=not is_last)
                notes = [path for path in due if path not in folders]
                if notes and os.path.isdir(self._store.root):
                    external.take_in(self._store, notes)
            except (MyceliumError, OSError) as error:
                self._complain(f"hand edits are not being saved: {error}")
                needs_scan = True
            if is_last:
                return
            with self._wake:
                if not self._is_ending:
                    wait = min(map(self._due_in, self._touched), default=None)
                    self._wake.wait(min(wait or _POLL_SECONDS, _POLL_SECONDS) if needs_scan else wait)

    def _due_in(self, path: NotePath) -> float:
        first, last = self._touched[path]
        due_at = max(min(last + _QUIET_SECONDS, first + _LONGEST_WAIT_SECONDS), self._held.get(path, 0))
        # Rounded up, so that a burst is taken in a few batches and not note by note.
        return 0 if (left := due_at - time.monotonic()) <= 0 else left + _QUIET_SECONDS / 4

    def _take_due(self) -> list[NotePath]:
        due = [path for path in self._touched if self._is_ending or self._due_in(path) == 0]
        for path in due:
            del self._touched[path]
        return due

    def _scan(self, folders: set[NotePath], *, observe: bool) -> bool:
        """Look over the whole journal. Returns whether events will report what happens next.

        The observer is started anew, since only then does watchdog raise if it cannot watch a folder that appeared.
        """
        is_observed = observe and self._observe()
        self.is_watching.set()
        if os.path.isdir(self._store.root):
            started_at = clock.now()
            changed = external.unlogged(self._store, since=external.last_scan(self._store), thoroughly=folders)
            with self._wake:
                # One that is being saved right now has an event of its own.
                waiting = self._touched.keys() | {path for path, end in self._held.items() if end > time.monotonic()}
                busy = set() if self._is_ending else waiting.intersection(changed)
            external.take_in(self._store, [path for path in changed if path not in busy])
            if not busy:
                external.note_scan(self._store, started_at)
        return is_observed

    def _observe(self) -> bool:
        from watchdog import events
        from watchdog.observers import Observer

        handler = events.FileSystemEventHandler()
        handler.dispatch = lambda event: self._on_event(event.is_directory, event.src_path, event.dest_path)  # type: ignore[method-assign]
        wanted = [events.FileCreatedEvent, events.FileModifiedEvent, events.FileDeletedEvent, events.FileMovedEvent]
        wanted += [events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent]
        wanted += [events.EventsLostEvent]  # it names the journal's own folder, which is then looked over
        if self._observer:
            self._observer.stop()
        self._observer = None
        if not os.path.isdir(self._store.root) or not self._can_watch:
            return False
        observer = Observer()
        try:
            observer.schedule(handler, self._store.root, recursive=True, event_filter=wanted)
            observer.start()
        except OSError as error:
            with suppress(OSError, RuntimeError):
                observer.stop()
            self._can_watch = False
            self._complain(f"cannot watch the journal ({error.strerror}); looking every {_POLL_SECONDS:g} s instead")
            return False
        self._observer = observer
        return True

    def _on_event(self, is_folder: bool, *locations: str | bytes) -> None:
        for location in filter(None, locations):
            path = NotePath(os.fsdecode(location)[len(self._store.root) + 1 :])
            if external.is_note(path) or path == paths.ROOT:
                with self._wake:
                    now = time.monotonic()
                    if self._touched.keys() <= self._held.keys():  # else the wait ends soon enough
                        self._wake.notify()
                    self._touched[path] = (self._touched.get(path, (now,))[0], now)
                    if is_folder:
                        self._folders.add(path)

    def _complain(self, message: str) -> None:
        if message != self._complaint:
            self._complaint = message
            self._store.notify(message)
