"""What this machine has forgotten, kept so that it is recognised if a sync offers it again.

A text is kept as salted, slow hashes of its spellings. Two short checks spare the slow hash at most offsets.
"""

import hashlib
import os
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import orjson

from mycelium.journal import blanking, disk
from mycelium.journal.blanking import ERASED, Spelling
from mycelium.journal.errors import MyceliumError
from mycelium.journal.store import LOCAL, Store

FILE = f"{LOCAL}/.forgotten"
_ROUNDS = 2000
_CHECKED_BYTES = 64


class Fingerprint(NamedTuple):
    encoding: str
    length: int
    ends: int  # the first byte XOR the last
    check: int
    salt: str
    digest: str

    @classmethod
    def of(cls, spelling: Spelling) -> "Fingerprint":
        encoded, salt = spelling.encoded, os.urandom(16).hex()
        ends = encoded[0] ^ encoded[-1]
        return cls(spelling.encoding, len(encoded), ends, _check(encoded), salt, _digest(encoded, salt))

    def find(self, content: bytes) -> bytes | None:
        """The spelling, if the content holds it."""
        if len(content) < self.length or (self.encoding.startswith("utf-16") and b"\0" not in content):
            return None
        tried = set()
        for start in self._likely_starts(content):
            if _check(content[start : start + min(self.length, _CHECKED_BYTES)]) == self.check:
                candidate = content[start : start + self.length]
                if candidate not in tried and _digest(candidate, self.salt) == self.digest:
                    return candidate
                tried.add(candidate)
        return None

    def _likely_starts(self, content: bytes) -> Iterator[int]:
        count = len(content) - self.length + 1
        ends = (int.from_bytes(content[:count]) ^ int.from_bytes(content[-count:])).to_bytes(count)
        start = -1
        while (start := ends.find(self.ends, start + 1)) >= 0:
            yield start


def _check(encoded: bytes) -> int:
    return zlib.crc32(encoded[:_CHECKED_BYTES]) & 0xFFF


def _digest(encoded: bytes, salt: str) -> str:
    return hashlib.pbkdf2_hmac("sha256", encoded, salt.encode(), _ROUNDS).hex()


class Forgotten(NamedTuple):
    fingerprints: tuple[Fingerprint, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.fingerprints)

    def blank(self, content: bytes) -> bytes:
        for fingerprint in self.fingerprints:
            if found := fingerprint.find(content):
                content = content.replace(found, ERASED.encode(fingerprint.encoding))
        return content

    def blank_log(self, content: bytes) -> bytes:
        return blanking.blank_log(content, self.blank) if self else content

    def including(self, spellings: Iterable[Spelling]) -> "Forgotten":
        new = [one for one in spellings if all(known.find(one.encoded) != one.encoded for known in self.fingerprints)]
        return Forgotten((*self.fingerprints, *map(Fingerprint.of, new)))

    def encode(self) -> bytes:
        return b"".join(orjson.dumps(list(fingerprint)) + b"\n" for fingerprint in self.fingerprints)


def load(store: Store) -> Forgotten:
    try:
        return Forgotten(tuple(Fingerprint(*orjson.loads(line)) for line in disk.read(store.resolve(FILE)).split()))
    except FileNotFoundError:
        return Forgotten()
    except (ValueError, TypeError):
        raise MyceliumError(f"{store.at(FILE)} is damaged; delete it, and repeat each `forget --text`") from None
