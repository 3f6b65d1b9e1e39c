"""All that `doctor` reports, as text or JSON, for the command and for a host that shows the journal's health."""

from collections.abc import Iterator
from typing import NamedTuple

from mycelium import __version__
from mycelium.api import Journal, storage_errors
from mycelium.hosts import pi_attachment
from mycelium.hosts.pi_attachment import Attachment
from mycelium.journal import advice, text
from mycelium.journal.advice import Finding
from mycelium.journal.doctor import Checkup
from mycelium.journal.locate import Location
from mycelium.journal.prune import Pruned
from mycelium.sync import status

_SHOWN_OF_A_KIND, _ADVICE_OF_A_KIND = 10, 3


class Report(NamedTuple):
    location: Location
    checkup: Checkup
    advice: list[Finding]
    pi: Attachment
    repaired: list[Finding]
    pruned: Pruned | None
    sync_failure: str

    def lines(self) -> Iterator[str]:
        size, problems, notices = self.checkup
        yield text.one_line(f"journal: {self.location.path}")
        yield f"in use because {self.location.reason}"
        yield (
            f"size: {text.count(size.notes, 'note')} ({text.amount(size.note_bytes)}), "
            f"{text.count(size.log_entries, 'log entry', 'log entries')} ({text.amount(size.log_bytes)}), "
            f"{text.count(size.versions, 'version')} ({text.amount(size.version_bytes)}), "
            f"index {text.amount(size.index_bytes)}"
        )
        yield text.one_line(f"pi: {self.pi.summary()}")
        yield from (text.one_line(f"pi: {warning}") for warning in self.pi.warnings)
        if self.sync_failure:
            yield text.one_line(f"sync: {self.sync_failure}")
        if self.pruned:
            versions, freed_bytes = self.pruned
            yield f"pruned {text.count(versions, 'version')}, freeing {text.amount(freed_bytes)}"
        for label, found in (("repaired", self.repaired), ("problem", problems), ("notice", notices)):
            yield from (f"{label}: {line}" for line in advice.lines(found, _SHOWN_OF_A_KIND))
        yield from (f"advice: {line}" for line in advice.lines(self.advice, _ADVICE_OF_A_KIND))
        if problems:
            yield f"{text.count(len(problems), 'problem')}; run `mycelium doctor --repair`"
        else:
            yield "healthy: notes, log, versions and pending records agree"

    def as_json(self) -> dict[str, object]:
        size, problems, notices = self.checkup
        shown: dict[str, object] = {
            "healthy": not problems,
            "version": __version__,
            "journal": text.valid(self.location.path),
            "scope": self.location.scope,
            "reason": self.location.reason,
            "passed_over": list(map(text.valid, self.location.passed_over)),
            "size": size._asdict(),
        }
        groups = {"problems": problems, "notices": notices, "advice": self.advice, "repaired": self.repaired}
        for label, found in groups.items():
            shown[label] = [dict(zip(one._fields, map(text.valid, one), strict=True)) for one in found]
        shown["pi"] = {
            "attached": bool(self.pi.installs),
            "program": self.pi.program and text.valid(self.pi.program),
            "installs": [{"scope": scope, "source": text.valid(source)} for scope, source in self.pi.installs],
            "warnings": list(map(text.valid, self.pi.warnings)),
        }
        return shown | {"pruned": self.pruned and self.pruned._asdict(), "sync_failure": self.sync_failure or None}


@storage_errors()
def examine(journal: Journal, folder: str = ".", *, repair: bool = False, prune: str | None = None) -> Report:
    """`folder` is where Pi would be started. Pruning comes first, as a repair may need the space."""
    store = journal.store
    pruned = None if prune is None else journal.prune(prune)
    repaired = journal.repair() if repair else []
    checkup, pi = journal.check(), pi_attachment.inspect(folder)
    repaired = [finding for finding in repaired if finding not in checkup.problems]
    return Report(journal.location, checkup, advice.findings(store), pi, repaired, pruned, status.last_failure(store))
