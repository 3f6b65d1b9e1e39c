"""The session server: JSON lines in, JSON lines out. docs/session-protocol.md describes them."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import orjson

from mycelium import __version__
from mycelium.api import Journal, storage_errors
from mycelium.hosts import prompt
from mycelium.journal import disk, external, paths, project, seed
from mycelium.journal.errors import BadInput, MyceliumError, Refused
from mycelium.journal.paths import NotePath
from mycelium.session import endpoint, option_requests, warm_call
from mycelium.session.events import EventLog
from mycelium.session.watcher import Watcher
from mycelium.sync import auto

_LONGEST_LINE_BYTES = 64 << 20
_WATCH_AFTER_SECONDS = 1.0  # the host's own start comes first
_FLUSH_SECONDS = 5.0  # later requests wait behind a flush
_SENDING = threading.Lock()

Message = dict[str, Any]


def serve(install_scope: str, commands: warm_call.Commands) -> int:
    """Serve one session, until stdin closes. Returns the exit code."""
    _outlast_the_host()
    notices: list[str] = []
    try:
        with storage_errors():
            journal = Journal(project.for_session(".", install_scope, notices.append), notify=notices.append)
            journal.store.identity.check()
    except MyceliumError as error:
        _send({"type": "error", "message": str(error)})
        return 1
    try:
        seed.plant(journal.store)
    except (MyceliumError, OSError) as error:  # a journal that cannot be written can still be read
        notices.append(str(error))
    with endpoint.opened(journal.path, commands) as offered:
        found = {"journal": journal.path, "scope": journal.location.scope, "notices": notices}
        _send({"type": "ready", "version": __version__, **found, **offered._asdict()})
        journal.store.notify = _notice
        auto.start(journal.store, endpoint.program())
        with Watcher(journal.store).running(_WATCH_AFTER_SECONDS) as watcher:
            session = _Session(journal, watcher)
            for line in _lines():
                session.handle(line)
            session.end()
        auto.start(journal.store, endpoint.program())
    return 0


def _outlast_the_host() -> None:
    """A signal meant for the host must not cut off its last events. Its end closes our stdin, which ends us."""

    def end_of_input(*_: object) -> None:
        # What is in the pipe already is still read; then a read finds nothing, which counts as the end.
        os.set_blocking(0, False)

    os.set_blocking(0, True)
    signal.signal(signal.SIGTERM, end_of_input)
    if not os.isatty(0):
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        with suppress(PermissionError):  # we lead a group already
            os.setsid()


def _lines() -> Iterator[bytes]:
    with suppress(ConnectionError):  # Node's pipes are sockets, which a dying host may reset
        while line := sys.stdin.buffer.readline(_LONGEST_LINE_BYTES):
            if len(line) == _LONGEST_LINE_BYTES and not line.endswith(b"\n"):
                _notice("a message of more than 64 MiB was dropped")
                while (rest := sys.stdin.buffer.readline(1 << 20)) and not rest.endswith(b"\n"):
                    pass
            elif not line.isspace():
                yield line


def _send(message: Message) -> None:
    try:
        line = orjson.dumps(message)
    except orjson.JSONEncodeError:
        kind = {"id": message["id"]} if isinstance(message.get("id"), int) else {"type": "error"}
        line = orjson.dumps(kind | {"error" if "id" in kind else "message": "a path is not valid UTF-8; rename it"})
    with _SENDING, suppress(OSError):  # the host has gone, and what it sent is still to be done
        disk.write_all(1, line + b"\n")


def _notice(message: str) -> None:
    _send({"type": "notice", "message": message.encode(errors="backslashreplace").decode()})


class _Session:
    def __init__(self, journal: Journal, watcher: Watcher) -> None:
        self._store = journal.store
        self._watcher = watcher
        self._events = EventLog(journal.store)
        self._handlers: dict[str, Callable[[Message], Message | None]] = {
            "event": self._events.add,
            "prompt": lambda _: {"text": prompt.compose(self._store)},
            "flush": lambda _: self._events.flush(_FLUSH_SECONDS),
            "before_edit": self._before_edit,
            "after_edit": self._after_edit,
            **option_requests.handlers(journal, os.getcwd()),
        }

    def handle(self, line: bytes) -> None:
        request_id = None
        try:
            message = orjson.loads(line.removeprefix(b"\xef\xbb\xbf"))
            if not isinstance(message, dict):
                raise BadInput("a message must be a JSON object")
            request_id, kind = message.get("id"), message.get("type")
            if not isinstance(kind, str) or kind not in self._handlers:
                raise BadInput(f"unknown message type {str(kind)[:40]!r}")
            result = self._handlers[kind](message)
        except Exception as error:  # one bad message must not cost the session its memory
            problem = str(error) if isinstance(error, MyceliumError) else f"{type(error).__name__}: {error}"
            _notice(problem) if request_id is None else _send({"id": request_id, "error": problem})
        else:
            if request_id is not None:
                _send({"id": request_id, "result": result or {}})

    def end(self) -> None:
        self.handle(b'{"type":"capture"}')  # the host may have ended with no word
        with suppress(MyceliumError):  # it was reported as a notice
            self._events.flush()

    def _before_edit(self, request: Message) -> Message:
        try:
            path = self._note_at(request)
        except Refused as refusal:
            return {"block": f"{refusal} (this is the mycelium journal)", "note": False}
        if path:
            external.take_in(self._store, [path])
            self._watcher.hold(path)
        return {"block": None, "note": bool(path)}

    def _after_edit(self, request: Message) -> None:
        if path := self._note_at(request):
            try:
                external.take_in(self._store, [path], self._store.identity)
            finally:
                self._watcher.release(path)

    def _note_at(self, request: Message) -> NotePath | None:
        location = request.get("path")
        if not isinstance(location, str) or not os.path.isabs(location):
            raise BadInput("`path` must be an absolute path")
        inside = os.path.realpath(location).removeprefix(self._store.root + "/")
        if os.path.isabs(inside):
            return None
        path = paths.parse_removable(inside)
        return path if external.is_note(path) else None
