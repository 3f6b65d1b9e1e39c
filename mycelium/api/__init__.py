"""The typed Python API, under the CLI and the MCP server. Methods import what they need, to keep start-up short."""

from mycelium.api.changes import Changes
from mycelium.api.handle import storage_errors
from mycelium.api.queries import GREP_LIMIT, HISTORY_LIMIT, LIST_LIMIT, SEARCH_LIMIT, Queries
from mycelium.api.upkeep import Upkeep

__all__ = ["GREP_LIMIT", "HISTORY_LIMIT", "LIST_LIMIT", "SEARCH_LIMIT", "Journal", "storage_errors"]


class Journal(Queries, Changes, Upkeep):
    """A journal as one agent sees it. It holds no file open, so threads and processes may share one.

    Without `mount`, the journal is found as the CLI finds it. `notify` receives the hints that the CLI prints on
    stderr. Each method does what the command of the same name does, and raises a `MyceliumError` where that fails.
    """
