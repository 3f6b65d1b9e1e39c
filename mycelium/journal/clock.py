"""Times, as nanoseconds since 1970 in UTC, and the ids that are made from them."""

import os
import re
import time
from datetime import UTC, datetime

from mycelium.journal.errors import BadInput

SECOND = 10**9
DAY = 86400 * SECOND
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "y": 365 * 86400}
_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_LATEST = 2**63 - 2**40  # SQLite's integers end soon after, in 2262


def now() -> int:
    return time.time_ns()


def format_time(moment: int, pattern: str = "%Y-%m-%d") -> str:
    return time.strftime(pattern, time.gmtime(moment // SECOND))


def timestamp(moment: int) -> str:
    """Fixed width, so that the log sorts as text."""
    return f"{format_time(moment, '%Y-%m-%dT%H:%M:%S')}.{moment % SECOND:09d}Z"


def to_the_second(moment: int) -> str:
    return format_time(moment, "%Y-%m-%dT%H:%M:%SZ")


def parse_timestamp(text: str) -> int | None:
    """An ISO 8601 date or time; UTC unless it names a zone. Go writes from none to nine fraction digits."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    whole = moment.replace(microsecond=0, tzinfo=moment.tzinfo or UTC).timestamp()
    rest = text.partition(".")[2]
    digits = rest[: len(rest) - len(rest.lstrip("0123456789"))]
    return max(0, min(_LATEST, int(whole) * SECOND + int(digits[:9].ljust(9, "0"))))


def parse_age(text: str) -> int | None:
    found = re.fullmatch(r"([0-9]{1,9})([smhdwy])", text)
    return int(found[1]) * _UNITS[found[2]] * SECOND if found else None


def parse_since(text: str) -> int:
    """The moment that a date, a time or an age such as `7d` stands for."""
    moment = parse_timestamp(text)
    if moment is not None:
        return moment
    age = parse_age(text)
    if age is None:
        raise BadInput(
            f"{text[:80]!r} is not a time; use a date (2027-01-31), a time (2027-01-31T09:00Z) or an age (7d)"
        )
    return max(0, now() - age)


def ulid(moment: int, after: str = "") -> str:
    """A ULID for this moment, which sorts later than `after` if that is one too."""
    number = moment // 10**6 << 80 | int.from_bytes(os.urandom(10))
    if is_ulid(after):
        floor = sum(_CROCKFORD.index(char) << 5 * place for place, char in enumerate(reversed(after)))
        if number <= floor:
            # A random step, so that two machines behind the same id do not mint the same one.
            number = floor + 1 + int.from_bytes(os.urandom(6))
    return "".join([_CROCKFORD[number >> shift & 31] for shift in range(125, -1, -5)])


def is_ulid(text: str) -> bool:
    return len(text) == 26 and text[0] <= "7" and not text.strip(_CROCKFORD)
