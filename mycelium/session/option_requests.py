"""The session server's requests that serve the options. An option that is off imports nothing."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mycelium.api import Journal
from mycelium.journal import settings, userconfig
from mycelium.journal.errors import MyceliumError

if TYPE_CHECKING:
    from mycelium.hosts.maintenance import Reminder
    from mycelium.hosts.recall import Recaller

Request = dict[str, Any]
Handler = Callable[[Request], dict[str, Any]]


def handlers(journal: Journal, folder: str) -> dict[str, Handler]:
    """By request type, for one session that works in `folder`."""
    session = _Session(journal, folder)
    names = ("options", "configure", "peers", "recall", "reminders", "conversation", "capture", "maintain")
    return {name: getattr(session, name) for name in names}


class _Session:
    def __init__(self, journal: Journal, folder: str) -> None:
        self._store = journal.store
        self._folder = folder
        self._recaller: Recaller | None = None
        self._tidying: Reminder | None = None
        self._complained: set[str] = set()
        self._uncaptured: str | None = None

    def options(self, request: Request) -> dict[str, Any]:
        """The settings. Slow work for the options that are on starts now, so that no prompt has to wait for it."""
        folder = userconfig.folder_for(self._store.root)
        changed = str(os.stat(folder).st_mtime_ns) if os.path.isdir(folder) else ""
        values = {key: self._value(key) for key in settings.SETTINGS}
        if values["recall"] == "on":
            self._warm_recaller()
        if values["maintenance"] == "on":
            self._tidying_reminder()
        return {
            "folder": folder,
            "changed": changed,
            "settings": [
                {"key": key, "value": values[key], "meaning": each.meaning, "choices": each.choices}
                | {"switch": each.takes_switch}
                for key, each in settings.SETTINGS.items()
            ],
        }

    def configure(self, request: Request) -> dict[str, Any]:
        settings.put(self._store, request["key"], request["value"])
        return self.options(request)

    def peers(self, request: Request) -> dict[str, Any]:
        if not self._is_on("peers"):
            return {"project": "", "text": "", "chars": 0, "labels": []}
        from mycelium.hosts import peers

        if request.get("path") is None:
            return peers.load(self._folder, notify=self._complain).as_json()
        spent = {each["project"]: each["chars"] for each in request["loaded"]}
        labels = {label for each in request["loaded"] for label in each["labels"]}
        return peers.load_touched(request["path"], spent, self._complain, labels).as_json()

    def recall(self, request: Request) -> dict[str, Any]:
        if not self._is_on("recall"):
            return {"text": "", "keys": []}
        return self._warm_recaller().recall(request["prompt"], set(request.get("seen", ())))._asdict()

    def reminders(self, request: Request) -> dict[str, Any]:
        """`prompt` is false within a run, where only a compaction calls for one."""
        nudged = tidying = ""
        if self._is_on("nudge"):
            from mycelium.hosts import nudge

            nudged = (nudge.after_compaction if request.get("compacted") else nudge.before_prompt)(self._store)
        if request.get("prompt") and self._is_on("maintenance"):
            tidying = self._tidying_reminder().take()
        from mycelium.hosts import quoting

        return {"text": "\n".join(quoting.reminder(line) for line in (nudged, tidying) if line), "notice": tidying}

    def conversation(self, request: Request) -> dict[str, Any]:
        """Names the file for a `capture` that names none, which is how a host that just vanishes is captured."""
        self._uncaptured = request["file"]
        return {}

    def capture(self, request: Request) -> dict[str, Any]:
        file, self._uncaptured = request.get("file", self._uncaptured), None
        # Pi writes no file for a session without a prompt.
        if not file or not self._is_on("capture") or not os.path.exists(file):
            return {"paths": []}
        from mycelium.hosts import capture, pi_sessions

        conversation = pi_sessions.read(file, request.get("leaf"), self._complain)
        return {"paths": capture.capture(self._store, conversation).paths}

    def maintain(self, request: Request) -> dict[str, Any]:
        from mycelium.hosts import maintenance

        return {"text": maintenance.briefing(self._store)}

    def _warm_recaller(self) -> "Recaller":
        if self._recaller is None:
            from mycelium.hosts.recall import Recaller

            self._recaller = Recaller(self._store)
            self._recaller.warm_up()
        return self._recaller

    def _tidying_reminder(self) -> "Reminder":
        if self._tidying is None:
            from mycelium.hosts.maintenance import Reminder

            self._tidying = Reminder(self._store)
        return self._tidying

    def _is_on(self, key: str) -> bool:
        return self._value(key) != "off"

    def _value(self, key: str) -> str:
        """One damaged setting must not take the others with it."""
        try:
            return settings.get(self._store, key)
        except (MyceliumError, OSError) as error:
            self._complain(str(error))
            return settings.SETTINGS[key].default

    def _complain(self, message: str) -> None:
        if message not in self._complained:
            self._complained.add(message)
            self._store.notify(message)
