"""What can go wrong. Each message is one line that names the cause and the next step."""

import errno

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
NOT_PERMITTED = (errno.EACCES, errno.EPERM, errno.EROFS)


class MyceliumError(Exception):
    """The request could not be carried out."""


class NotFound(MyceliumError):
    """No such note, folder or version."""


class BadInput(MyceliumError):
    """The request is malformed."""


class Refused(MyceliumError):
    """The request is well formed, but a rule forbids it."""


class Conflict(MyceliumError):
    """The note is not as the caller expected. `envelope` says how it is."""

    def __init__(self, envelope: dict[str, object]) -> None:
        super().__init__(envelope)
        self.envelope = envelope

    def __str__(self) -> str:
        return f"{self.envelope['path']}: {self.envelope['error']}, now at {self.envelope['current_version']}"


class StorageError(MyceliumError):
    """The operating system failed or refused a file operation."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.errno = code

    @classmethod
    def of(cls, cause: OSError, outcome: str = "") -> "StorageError":
        where = cause.filename2 or cause.filename
        parts = [f"{where}: {cause.strerror}" if where else cause.strerror or str(cause)]
        if outcome:
            parts.append(outcome)
        if cause.errno in DISK_FULL:
            parts.append("free some space, or use `mycelium doctor --prune 30d` or `mycelium forget PATH --yes`")
        return cls("; ".join(parts), cause.errno)
