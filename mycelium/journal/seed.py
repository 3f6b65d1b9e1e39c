"""The first note of a new journal. From then on it is the agent's own."""

from mycelium.journal import entries, logindex, notes, transaction
from mycelium.journal.notes import Note
from mycelium.journal.paths import CONVENTIONS
from mycelium.journal.store import Store, silent
from mycelium.journal.transaction import Change, Transaction

STARTER = b"""\
# Memory conventions

This note is yours. Change it as you learn what works, and keep it short.

- One topic per note, under a telling name and a `# Title`: `decisions/database.md`, `howto/release.md`.
- `user.md` holds the user's preferences, `project.md` what the code does not show, `tasks/` work in progress.
- Give each fact its reason, and a date if it may go stale.
- Correct a wrong note in place; its history keeps the old text.

## Start here

List the few notes that every session should read.
"""


def plant(store: Store) -> bool:
    """Write the starter note if the journal has never held one. An agent that removed it is not overruled."""

    def is_new() -> bool:
        if next(notes.walk(store, passed_over=silent), None):
            return False
        return logindex.consult(store, lambda log: next(log.entries([entries.CHANGE]), None) is None)

    def work(current: Transaction) -> bool:
        details = {"rationale": "Starter conventions for a new journal"}
        return is_new() and bool(current.commit([Change("write", Note(CONVENTIONS), STARTER, details=details)]))

    return is_new() and transaction.run(store, work)
