"""The terms on which a change is asked for, and the conflict that results when they do not hold."""

from typing import Any, NamedTuple

from mycelium.journal import limits, secrets, versions
from mycelium.journal.errors import BadInput, Conflict
from mycelium.journal.notes import ABSENT, Note
from mycelium.journal.transaction import Transaction

_DIFF_CHARS = 2000
_RATIONALE_CHARS = 500


class Terms(NamedTuple):
    expected_version: str | None = None
    rationale: str = ""
    include_current_content: bool = False
    allow_secret: bool = False

    def check(self) -> None:
        if self.expected_version is not None and not self.expected_version.startswith("sha256:"):
            raise BadInput(
                'the expected version must start with "sha256:"; take it from `read --format json`, '
                "or give sha256:absent for a new note"
            )
        limits.check_text("the expected version", self.expected_version or "", limits.LABEL_BYTES)
        limits.check_text("the rationale", self.rationale, limits.RATIONALE_BYTES)
        self.screen("the rationale", self.rationale.encode())

    def screen(self, what: str, content: bytes, before: bytes = b"") -> None:
        """Refuse text that adds a credential."""
        if not self.allow_secret:
            secrets.refuse(what, content, before)

    def details(self, **more: object) -> dict[str, Any]:
        """The fields that these terms add to a log entry."""
        return {**more, "allow_secret": self.allow_secret or None, "rationale": self.rationale}

    def are_met_by(self, note: Note) -> bool:
        return self.expected_version in (None, note.version)

    def require(self, transaction: Transaction, op: str, note: Note) -> None:
        if not self.are_met_by(note):
            raise self.conflict(transaction, op, note)

    def conflict(self, transaction: Transaction, op: str, note: Note, error: str = "conflict") -> Conflict:
        from mycelium.journal import diffs, text

        transaction.adopt([note])  # a hand edit then has an author, and a version to merge from
        envelope: dict[str, object] = {"error": error, "op": op, "path": note.path, "current_version": note.version}
        is_stale = error == "conflict"
        if is_stale:
            envelope["expected_version"] = self.expected_version
            if note.version.startswith(self.expected_version or ""):
                envelope["hint"] = "the expected version is cut short; give all of current_version"
        if self.include_current_content and note.content and text.decode(note.content) is not None:
            envelope["current_content"] = note.content.decode()
        if self.rationale:
            envelope["rationale"] = self.rationale
        if last := transaction.last_change(note.path):
            why = text.clip(last.text("rationale"), _RATIONALE_CHARS)
            envelope["changed_by"] = {"agent_id": last.text("agent_id"), "ts": last.text("ts"), "rationale": why}
        if is_stale:
            base = (
                b"" if self.expected_version == ABSENT else versions.get(transaction.store, self.expected_version or "")
            )
            if base is not None:
                envelope["diff"] = diffs.unified(base, note.content, _DIFF_CHARS)
        return Conflict(envelope)
