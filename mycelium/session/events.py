"""Logging a host's events in the background, so that a busy lock never delays an answer."""

import threading
from typing import Any

import orjson

from mycelium.journal import remarks
from mycelium.journal.errors import BadInput, MyceliumError
from mycelium.journal.store import Store
from mycelium.journal.terms import Terms

_MOST_WAITING = 200_000
_BATCH = 2000
_RETRY_SECONDS = 5.0


class EventLog:
    """Whatever arrives while one batch is being synced forms the next. A batch that fails is kept and tried again."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[dict[str, Any]] = []
        self._failure: MyceliumError | None = None
        self._attempts = 0
        self._changed = threading.Condition()
        threading.Thread(target=self._log_forever, daemon=True).start()

    def add(self, message: dict[str, Any]) -> None:
        op, payload = message.get("op"), message.get("payload")
        if not isinstance(op, str):
            raise BadInput("an event needs an op")
        try:
            encoded = None if payload is None else orjson.dumps(payload)
        except orjson.JSONEncodeError as error:
            raise BadInput(f"the payload cannot be logged: {error}") from None
        prepared = remarks.prepare(op, "", encoded, Terms())
        with self._changed:
            if len(self._waiting) >= _MOST_WAITING and not self._failure:
                self._changed.wait_for(lambda: len(self._waiting) < _MOST_WAITING or self._failure)
            if len(self._waiting) < _MOST_WAITING:
                self._waiting.append(prepared)
            if not self._failure:
                self._changed.notify_all()

    def flush(self, seconds: float | None = None) -> None:
        """Return once every event so far is durable, or raise why one is not."""
        with self._changed:
            attempts = self._attempts
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._waiting or (self._failure and self._attempts > attempts), seconds)
            if self._waiting:
                raise self._failure or MyceliumError("the journal is busy; the events will be logged once it is free")

    def _log_forever(self) -> None:
        while True:
            with self._changed:
                if self._failure:
                    self._changed.wait(_RETRY_SECONDS)
                self._changed.wait_for(lambda: self._waiting)
                batch = self._waiting[:_BATCH]
            failure = None
            try:
                remarks.log(self._store, batch)
            except Exception as error:  # if this thread ended, the last flush would never return
                failure = MyceliumError(str(error) or type(error).__name__)
                if not self._failure:
                    self._store.notify(f"events are not being logged: {failure}")
            with self._changed:
                if not failure:
                    del self._waiting[: len(batch)]
                self._failure, self._attempts = failure, self._attempts + 1
                self._changed.notify_all()
