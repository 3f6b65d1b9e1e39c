"""A plan in the making. Installing and uninstalling are one job: making a host's files hold what is wanted."""

import os
from typing import Any

from mycelium.hosts import homes
from mycelium.hosts.install import owned, receipts, steps, unpacking
from mycelium.hosts.install.documents import Config, Document
from mycelium.hosts.install.steps import Plan, Step
from mycelium.journal.errors import MyceliumError


class Draft:
    def __init__(self, host: str, home: str, *, is_installing: bool, with_mcp: bool) -> None:
        self.host, self.home, self.is_installing, self.with_mcp = host, home, is_installing, with_mcp
        self.program = homes.program()
        if is_installing and not (os.path.isfile(self.program) and os.access(self.program, os.X_OK)):
            raise MyceliumError(f"a host could not run {self.program}; run this through the `mycelium` command")
        self._receipt_path = receipts.path_for(host, home)
        self.receipt = receipts.load(self._receipt_path)
        if self.program not in self.receipt.programs:
            self.receipt.programs.append(self.program)
        self.other_hosts = receipts.other_hosts(self._receipt_path)
        self.steps: list[Step] = []
        self.notes: list[str] = []

    def config(self, path: str) -> Config:
        return Config(path, self.receipt.empty)

    def save(self, document: Document, *changes: str) -> None:
        """Plan to write a document, if any of `changes` says that it changed."""
        if what := "; ".join(filter(None, changes)):
            path, created = document.path, self.receipt.created
            if document.before is None and path not in created:
                created.append(path)
            is_spent = document.is_empty and path in created and not os.path.islink(path)
            self.steps.append(steps.change(path, document.before, None if is_spent else document.after(), what))

    def server(self, config: Config, table: str, **settings: Any) -> str:
        """Without --mcp, an install keeps an entry that an earlier one made, and keeps it working."""
        programs = self.receipt.programs
        is_wanted = self.is_installing and (self.with_mcp or owned.has_server(config, table, programs))
        wanted = {"command": self.program, "args": ["mcp"], **settings} if is_wanted else {}
        return owned.server(config, table, wanted, programs)

    def plan(self) -> Plan:
        """The receipt comes first and goes last, so that it covers a run that stops halfway."""
        if self.is_installing:
            first = receipts.save(self._receipt_path, self.receipt) + unpacking.unpack({self.host, *self.other_hosts})
            return Plan(first + self.steps, self.notes)
        return Plan(self.steps + unpacking.clear(self.other_hosts) + receipts.discard(self._receipt_path), self.notes)
