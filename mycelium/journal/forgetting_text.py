"""`forget --text`: blanking one text wherever the journal holds it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from mycelium.journal import (
    blanking,
    disk,
    external,
    forgotten,
    limits,
    logindex,
    notes,
    paths,
    rewrite,
    text,
    versions,
)
from mycelium.journal.blanking import ERASED, Eraser
from mycelium.journal.errors import BadInput, Refused
from mycelium.journal.notes import Note, version_of
from mycelium.journal.paths import NotePath
from mycelium.journal.rewrite import Rewrite
from mycelium.journal.store import ACTIVITY, LOCAL, LOCK, PENDING, SET_ASIDE, Store
from mycelium.journal.terms import Terms

SHORTEST_CHARS = 8
LONGEST_BYTES = 64 << 10


@dataclass
class Blanked:
    """What `forget --text` blanked, or would blank."""

    notes: list[str] = field(default_factory=list)
    other_files: list[str] = field(default_factory=list)  # such as editors' backups and records that were set aside
    versions: int = 0
    damaged_versions: int = 0  # erased whole, since they cannot be searched
    log_lines: int = 0
    identifiers: int = 0  # log lines that still hold the text, in a key, an id or a hash
    passed_over: dict[str, str] = field(default_factory=dict)  # files that may still hold it, with the reason
    elsewhere: tuple[str, ...] = ()  # as in `Erased`


def parse(given: bytes) -> str:
    """The text to forget. White space around it, such as the newline that `echo` adds, is no part of it."""
    limits.check_size("the text", len(given), LONGEST_BYTES)
    decoded = text.decode(given)
    if decoded is None:
        raise BadInput("the input is not UTF-8 text; convert it, or erase the whole note with `forget PATH`")
    wanted = decoded.strip()
    if len(text.fold(wanted)) < SHORTEST_CHARS or wanted == ERASED:
        raise Refused(f"the text on stdin must have {SHORTEST_CHARS} characters or more, and be other than {ERASED}")
    return wanted


def forget_text(store: Store, given: bytes, *, yes: bool = False, rationale: str = "") -> Blanked:
    """Without `yes`, only say what would be blanked."""
    eraser = Eraser(parse(given))
    terms = Terms(rationale=eraser.blank(limits.utf8("the rationale", rationale)).decode(errors="replace"))
    terms.check()
    return rewrite.run(store, lambda plan: _plan(plan, eraser, terms), for_real=yes)


def _plan(plan: Rewrite, eraser: Eraser, terms: Terms) -> Blanked:
    store, found = plan.store, Blanked()
    files = list(_files(store, "", eraser, found))
    is_log = {path: paths.is_within(path, ACTIVITY) and path.endswith(".jsonl") for path in files}
    holding = (note for note in _read(store, [p for p in files if not is_log[p]], found) if eraser.finds(note.content))
    for batch in notes.in_batches(note for note in holding if _may_replace(store, note.path, found)):
        _blank_files(plan, batch, eraser, terms, found)
    _blank_versions(plan, eraser, found)
    # Listed again, since taking in a hand edit may have begun a file.
    logs = (path for path in _files(store, ACTIVITY, eraser, found) if path.endswith(".jsonl"))
    for log in _read(store, list(logs), found):
        _blank_log(plan, log, eraser, found)
    counts = {"notes": len(found.notes), "versions": found.versions, "log_lines": found.log_lines}
    if any(counts.values()) or found.other_files or found.damaged_versions:
        plan.log({"op": "forget", "payload": counts, **terms.details()})
    # Even if it was found nowhere, since a remote may hold it.
    plan.put(forgotten.FILE, forgotten.load(store).including(eraser.spellings).encode())
    return found


def _files(store: Store, folder: str, eraser: Eraser, found: Blanked) -> Iterator[NotePath]:
    """Every file that may hold the text, but for versions and the index. A name that holds it stops everything."""
    try:
        with os.scandir(store.resolve(folder)) as listing:
            children = sorted(listing, key=lambda child: child.name)
    except FileNotFoundError:
        return
    except PermissionError:
        found.passed_over[folder] = "it cannot be read"
        return
    for child in children:
        path = paths.join(folder, child.name)
        is_ours = (folder == LOCAL and child.name[0] == ".") or (folder == "_tx" and path not in (PENDING, SET_ASIDE))
        if is_ours or path == LOCK:
            continue
        if child.name.lower() == ".git":
            rewrite.mention_git(store, path)
            continue
        if not paths.is_reserved(path) and eraser.finds(os.fsencode(path)):
            shown = os.fsdecode(eraser.blank(os.fsencode(path)))
            raise Refused(f"the text is in the name of {shown}; `mycelium mv` or `rm` that, then run this again")
        if child.is_dir(follow_symlinks=False):
            yield from _files(store, path, eraser, found)
        elif child.is_file(follow_symlinks=False):
            yield path
        elif child.is_symlink():
            store.notify(f"{path} is a symlink, and what it points to was not searched")


def _read(store: Store, files: list[NotePath], found: Blanked) -> Iterator[Note]:
    """Without their versions, as most will not need one."""
    for path in files:
        most = None if paths.is_reserved(path) else limits.NOTE_BYTES
        try:
            content = disk.read(store.at(path), most)
        except FileNotFoundError:
            continue
        except PermissionError:
            found.passed_over[path] = "it cannot be read"
            continue
        if most and len(content) > most:
            found.passed_over[path] = f"it exceeds {text.amount(most)}"
        else:
            yield Note(path, content=content)


def _may_replace(store: Store, path: str, found: Blanked) -> bool:
    if os.access(os.path.dirname(store.at(path)), os.W_OK):
        return True
    found.passed_over[path] = "its folder is read-only"
    return False


def _blank_files(plan: Rewrite, batch: list[Note], eraser: Eraser, terms: Terms, found: Blanked) -> None:
    odd = [file.path for file in batch if not external.is_note(file.path)]
    tracked = logindex.consult(plan.store, lambda log: set(filter(log.last_change, odd))) if odd else set()
    loggable = (file for file in batch if (file.path in tracked or external.is_note(file.path)))
    loggable = (file for file in loggable if not _has_odd_bytes(file.path))
    kept = {note.path: note._replace(version=version_of(note.content)) for note in loggable}
    if plan.current:
        plan.current.adopt(list(kept.values()))
    for file in batch:
        blanked = eraser.blank(file.content)
        plan.put(file.path, blanked, file.content)
        (found.notes if file.path in kept else found.other_files).append(file.path)
        if plan.current and (note := kept.get(file.path)):
            change = {"op": "write", "path": note.path, "version": version_of(blanked), "prior_version": note.version}
            plan.log(change | terms.details(via="forget"), plan.current.last_change(note.path))


def _has_odd_bytes(path: str) -> bool:
    return text.decode(os.fsencode(path)) is None


def _blank_versions(plan: Rewrite, eraser: Eraser, found: Blanked) -> None:
    """Store each version that holds the text again, blanked, and leave a pointer under its old hash.

    A delta stays a delta, on what stands in for its base, so the store does not grow.
    """
    store = plan.store
    files = versions.files(store)
    deltas = dict(versions.deltas(store))
    intact, stand_ins = set(), {}
    for version in sorted(files, key=lambda version: deltas[version].step if version in deltas else 0):
        held = [file for file in files[version] if not file.endswith(versions.BLANKED)]
        content = versions.get_exact(store, version) if held else None
        if content is None:
            found.damaged_versions += bool(held)
            plan.drop(held)
        elif (blanked := eraser.blank(content)) == content:
            intact.add(version)
            plan.drop(file for file in held if not file.endswith((versions.WHOLE, versions.DELTA)))
        else:
            stand_ins[version] = version_of(blanked)
            plan.drop(held)
    for version, stand_in in stand_ins.items():
        if stand_in not in intact:
            delta = deltas.get(version)
            base = stand_ins.get(delta.base, delta.base) if delta else ""
            plan.keep(_encode(store, eraser, version, stand_in, delta if base in intact else None, base))
            intact.add(stand_in)
        plan.put(versions.path_of(version, versions.BLANKED), stand_in.encode() + b"\n")
    for whole in versions.freed_from(store, set(stand_ins)):
        plan.keep(whole)
    found.versions = len(stand_ins)


def _encode(
    store: Store, eraser: Eraser, version: str, stand_in: str, delta: versions.Stored | None, base: str
) -> versions.Encoded:
    content = eraser.blank(versions.get_exact(store, version) or b"")
    if delta is None:
        return versions.encode_whole(stand_in, content)
    prefix, suffix = versions.difference(content, eraser.blank(versions.get_exact(store, delta.base) or b""))
    middle = content[prefix : len(content) - suffix]
    return versions.encode_delta(stand_in, versions.Stored(middle, base, delta.step, prefix, suffix))


def _blank_log(plan: Rewrite, log: Note, eraser: Eraser, found: Blanked) -> None:
    blanked = blanking.blank_log(log.content, eraser.blank, eraser.blank_cut_off)
    if eraser.finds(blanked):
        found.identifiers += sum(map(eraser.finds, blanked.split(b"\n")))
    if blanked != log.content and _may_replace(plan.store, log.path, found):
        found.log_lines += sum(map(bytes.__ne__, log.content.split(b"\n"), blanked.split(b"\n")))
        plan.put(log.path, blanked, log.content)
