"""Persistent memory for coding agents. `Journal` is the API; see docs/python-api.md."""

__version__ = "1.0.0"
__all__ = ["BadInput", "Conflict", "Journal", "MyceliumError", "NotFound", "Refused", "StorageError"]

# A warm call imports this file and little else, so not even `typing` is loaded here.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from mycelium.api import Journal
    from mycelium.journal.errors import BadInput, Conflict, MyceliumError, NotFound, Refused, StorageError
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'mycelium' has no attribute {name!r}")
        from mycelium import api
        from mycelium.journal import errors

        return getattr(api if name == "Journal" else errors, name)
