"""The session server's requests that serve the options."""

from collections.abc import Callable
from typing import Any

from mycelium.api import Journal

Handler = Callable[[dict[str, Any]], dict[str, Any]]


def handlers(journal: Journal, folder: str) -> dict[str, Handler]:
    """By request type, for one session that works in `folder`."""
    return {}
