"""The methods of `Journal` with which an agent changes notes and adds to the log."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mycelium.api.handle import Handle, storage_errors
from mycelium.journal import limits
from mycelium.journal.errors import BadInput

if TYPE_CHECKING:
    from mycelium.journal.evolving import Recorded
    from mycelium.journal.terms import Terms
    from mycelium.journal.writing import Written


def _terms(expected_version: str | None, rationale: str, include_current_content: bool, allow_secret: bool) -> Terms:
    from mycelium.journal.terms import Terms

    return Terms(expected_version, rationale, include_current_content, allow_secret)


def _bytes(content: str | bytes) -> bytes:
    return limits.utf8("the content", content) if isinstance(content, str) else content


class Changes(Handle):
    def write(
        self,
        path: str,
        content: str | bytes,
        *,
        merge: bool = False,
        allow_empty: bool = False,
        expected_version: str | None = None,
        rationale: str = "",
        include_current_content: bool = False,
        allow_secret: bool = False,
    ) -> Written:
        from mycelium.journal import writing

        terms = _terms(expected_version, rationale, include_current_content, allow_secret)
        return writing.write(self.store, path, _bytes(content), terms, merge=merge, allow_empty=allow_empty)

    def append(
        self,
        path: str,
        content: str | bytes,
        *,
        expected_version: str | None = None,
        rationale: str = "",
        include_current_content: bool = False,
        allow_secret: bool = False,
    ) -> Written:
        from mycelium.journal import writing

        terms = _terms(expected_version, rationale, include_current_content, allow_secret)
        return writing.append(self.store, path, _bytes(content), terms)

    def edit(
        self,
        path: str,
        old: str,
        new: str,
        *,
        expected_version: str | None = None,
        rationale: str = "",
        include_current_content: bool = False,
        allow_secret: bool = False,
    ) -> Written:
        from mycelium.journal import writing

        terms = _terms(expected_version, rationale, include_current_content, allow_secret)
        return writing.edit(self.store, path, old, new, terms)

    def restore(
        self,
        path: str,
        *,
        version: str | None = None,
        expected_version: str | None = None,
        rationale: str = "",
        include_current_content: bool = False,
        allow_secret: bool = False,
    ) -> Written:
        from mycelium.journal import writing

        terms = _terms(expected_version, rationale, include_current_content, allow_secret)
        return writing.restore(self.store, path, version, terms)

    @storage_errors()
    def rm(
        self,
        path: str,
        *,
        recursive: bool = False,
        expected_version: str | None = None,
        rationale: str = "",
        include_current_content: bool = False,
        allow_secret: bool = False,
    ) -> None:
        from mycelium.journal import moving

        terms = _terms(expected_version, rationale, include_current_content, allow_secret)
        moving.remove(self.store, path, terms, recursive=recursive)

    @storage_errors()
    def mv(
        self,
        source: str,
        destination: str,
        *,
        expected_version: str | None = None,
        rationale: str = "",
        include_current_content: bool = False,
        allow_secret: bool = False,
    ) -> None:
        from mycelium.journal import moving

        terms = _terms(expected_version, rationale, include_current_content, allow_secret)
        moving.move(self.store, source, destination, terms)

    def log(
        self, op: str, *, path: str = "", payload: Any = None, rationale: str = "", allow_secret: bool = False
    ) -> None:
        """`payload` is any value that JSON can hold, or JSON text as `bytes`."""
        from mycelium.journal import remarks

        if payload is not None and not isinstance(payload, bytes):
            import json  # orjson would turn NaN into null, and refuses long integers

            try:
                payload = json.dumps(payload, allow_nan=False).encode()
            except (TypeError, ValueError, RecursionError) as error:
                raise BadInput(f"the payload cannot be written as JSON ({error}); pass plain values") from None
        remarks.log(self.store, [remarks.prepare(op, path, payload, _terms(None, rationale, False, allow_secret))])

    def evolve(
        self,
        kind: str,
        rationale: str,
        *,
        target: str = "",
        supersedes: str = "",
        kind_definition: str = "",
        allow_secret: bool = False,
    ) -> Recorded:
        from mycelium.journal import evolving

        terms = _terms(None, rationale, False, allow_secret)
        return evolving.record(self.store, kind, terms, target, supersedes, kind_definition)

    def retire(self, entry_id: str, rationale: str, *, allow_secret: bool = False) -> Recorded:
        from mycelium.journal import evolving

        return evolving.retire(self.store, entry_id, _terms(None, rationale, False, allow_secret))
