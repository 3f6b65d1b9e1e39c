"""Every version that a note has had, by hash, in `_local/.versions`.

    HASH.gz        the content
    HASH.delta.gz  a line `BASE STEP PREFIX SUFFIX`, then the bytes between BASE's first PREFIX and last SUFFIX bytes
    HASH.blanked   the version that stands in for this one since `forget --text`

The Nth delta in a row is based on step N with its lowest bit cleared. A thousand appends then cost a few copies of
what was added, and any version is at most ten files away from a whole one.
"""

import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mycelium.journal import disk
from mycelium.journal.notes import Note, version_of
from mycelium.journal.store import VERSIONS, Store

WHOLE, DELTA, BLANKED = ".gz", ".delta.gz", ".blanked"
_GZIP = 31
_WORTH_A_DELTA_BYTES = 2048
_LONGEST_CHAIN = 64


class Stored(NamedTuple):
    """One file's worth of a version. A whole one has no base."""

    middle: bytes
    base: str = ""
    step: int = 0
    prefix: int = 0
    suffix: int = 0


class Encoded(NamedTuple):
    path: str  # within the journal
    content: bytes


def path_of(version: str, form: str) -> str:
    return f"{VERSIONS}/{version.removeprefix('sha256:')}{form}"


def is_well_formed(version: str) -> bool:
    return len(version) == 71 and version.startswith("sha256:") and not version[7:].strip("0123456789abcdef")


def files(store: Store) -> dict[str, list[str]]:
    """The paths that hold each version."""
    found: dict[str, list[str]] = {}
    for name in disk.names_in(store.resolve(VERSIONS)):
        if is_well_formed(version := "sha256:" + name.partition(".")[0]):
            found.setdefault(version, []).append(f"{VERSIONS}/{name}")
    return found


def get(store: Store, version: str) -> bytes | None:
    """A version's content, or what `forget --text` left of it. None if it is not here, or damaged."""
    for _ in range(_LONGEST_CHAIN):
        content = get_exact(store, version)
        if content is not None or not (version := stand_in(store, version)):
            return content
    return None


def get_exact(store: Store, version: str) -> bytes | None:
    return _rebuild(_chain(store, version), version)


def stand_in(store: Store, version: str) -> str:
    return (_read(store, version, BLANKED) or b"").decode(errors="replace").strip()


def with_stand_ins(store: Store, some: Iterable[str], held: dict[str, list[str]]) -> set[str]:
    """These versions, and those that `forget --text` left in their place. `held` is from `files`."""
    found: set[str] = set()
    for version in some:
        while version and version not in found:
            found.add(version)
            is_blanked = path_of(version, BLANKED) in held.get(version, ())
            version = stand_in(store, version) if is_blanked else ""
    return found


def stored(store: Store, version: str) -> Stored | None:
    try:
        if (packed := _read(store, version, WHOLE)) is not None:
            return Stored(zlib.decompress(packed, _GZIP))
        if (packed := _read(store, version, DELTA)) is not None:
            return parse_delta(packed)
    except (zlib.error, ValueError):
        pass
    return None


def parse_delta(packed: bytes) -> Stored:
    header, _, middle = zlib.decompress(packed, _GZIP).partition(b"\n")
    base, step, prefix, suffix = header.decode().split()
    return Stored(middle, base, int(step), int(prefix), int(suffix))


def encode(store: Store, version: str, content: bytes, parent: Note | None = None) -> Encoded | None:
    """The file that would keep this version, or None if it is kept already. `parent` must be kept, intact."""
    if any(disk.lstat(store.at(path_of(version, form))) for form in (WHOLE, DELTA)):
        return None if get_exact(store, version) is not None else encode_whole(version, content)
    if parent and len(content) >= _WORTH_A_DELTA_BYTES and (chain := _chain(store, parent.version)):
        delta = _delta(content, parent, chain)
        if len(delta.middle) < len(content) // 2:
            return encode_delta(version, delta)
    return encode_whole(version, content)


def encode_whole(version: str, content: bytes) -> Encoded:
    return Encoded(path_of(version, WHOLE), _compress(content))


def encode_delta(version: str, delta: Stored) -> Encoded:
    header = f"{delta.base} {delta.step} {delta.prefix} {delta.suffix}\n".encode()
    return Encoded(path_of(version, DELTA), _compress(header + delta.middle))


def keep(store: Store, existing: Iterable[Note], parents: dict[str, str] | None = None) -> None:
    """Durably store the notes' present versions. `parents` gives, by path, a version that may serve as a base."""
    encoded = {}
    for note in existing:
        base = (parents or {}).get(note.path, note.version)
        worth_it = base != note.version and len(note.content) >= _WORTH_A_DELTA_BYTES
        content = get_exact(store, base) if worth_it else None
        parent = None if content is None else Note(note.path, base, content)
        encoded[note.version] = encode(store, note.version, note.content, parent)
    publish(store, [file for file in encoded.values() if file])


def publish(store: Store, new: list[Encoded]) -> None:
    staged = [disk.NewFile(store.staging_path(), file.content) for file in new]
    disk.create(staged)
    for source, file in zip(staged, new, strict=True):
        disk.rename(source.path, store.at(file.path))
    # Even with nothing new: a crashed run may have left a version here without syncing its name.
    disk.sync_folders([store.at(VERSIONS)])


def deltas(store: Store) -> Iterator[tuple[str, Stored]]:
    """The versions that rest on another, without their bytes."""
    for version, paths in files(store).items():
        if path_of(version, DELTA) in paths and (found := stored(store, version)) and found.base:
            yield version, found._replace(middle=b"")


def freed_from(store: Store, doomed: set[str]) -> Iterator[Encoded]:
    """Whole copies of the other versions that rest on these."""
    for version, delta in deltas(store):
        if delta.base in doomed and version not in doomed and (content := get_exact(store, version)) is not None:
            yield encode_whole(version, content)


def difference(content: bytes, base: bytes) -> tuple[int, int]:
    """How many bytes two contents share at their start and, beyond those, at their end."""
    from mycelium.journal.narrowing import matching

    end, base_end = len(content), len(base)
    shortest = min(end, base_end)
    prefix = matching(shortest, lambda at, to: content[at:to] == base[at:to])
    suffix = matching(
        shortest - prefix, lambda at, to: content[end - to : end - at] == base[base_end - to : base_end - at]
    )
    return prefix, suffix


def _delta(content: bytes, parent: Note, chain: list[Stored]) -> Stored:
    prefix, suffix = difference(content, parent.content)
    step, base = chain[0].step + 1, parent.version
    for link in chain:
        if link.step <= step & (step - 1):
            break
        base, prefix, suffix = link.base, min(prefix, link.prefix), min(suffix, link.suffix)
    return Stored(content[prefix : len(content) - suffix], base, step, prefix, suffix)


def _chain(store: Store, version: str) -> list[Stored]:
    """From a version down to a whole one; empty if a link is missing."""
    chain: list[Stored] = []
    while len(chain) < _LONGEST_CHAIN and (link := stored(store, version)):
        chain.append(link)
        if not (version := link.base):
            return chain
    return []


def _rebuild(chain: list[Stored], version: str) -> bytes | None:
    content = b""
    for link in reversed(chain):
        base = memoryview(content)
        content = b"".join((base[: link.prefix], link.middle, base[len(base) - link.suffix :]))
    return content if chain and version_of(content) == version else None


def _read(store: Store, version: str, form: str) -> bytes | None:
    try:
        return disk.read(store.at(path_of(version, form))) if is_well_formed(version) else None
    except FileNotFoundError:
        return None


def _compress(content: bytes) -> bytes:
    packed = zlib.compress(content, 6 if len(content) < 1 << 20 else 1, _GZIP)
    if len(content) > 1024 or content not in packed:
        return packed
    # Deflate leaves short non-ASCII text as it is, where `grep -r` would find it. It does encode tiny blocks.
    packer = zlib.compressobj(wbits=_GZIP)
    blocks = (packer.compress(content[at : at + 8]) + packer.flush(zlib.Z_BLOCK) for at in range(0, len(content), 8))
    return b"".join(blocks) + packer.flush()
