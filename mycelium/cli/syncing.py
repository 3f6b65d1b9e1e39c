"""sync."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING

import click

from mycelium.cli import streams
from mycelium.cli.command import command, format_option, journal, limit_option
from mycelium.journal import limits, text
from mycelium.journal.errors import MyceliumError

if TYPE_CHECKING:
    from mycelium.sync.syncing import Synced, Traffic

_GRACE_SECONDS = 10


@command("sync", "mycelium sync git@example.com:team/memory.git", "mycelium sync --dry-run", "mycelium sync")
@click.argument("remote", required=False)
@click.option("--dry-run", is_flag=True, help="Show what would leave this machine, and change nothing.")
@click.option("--timeout", type=click.IntRange(1, 86400), metavar="SECONDS", help="Give up after this long.")
@limit_option(20, "notes in each list")
@format_option()
def sync_command(remote: str | None, dry_run: bool, timeout: int | None, limit: int, form: str) -> None:
    """Share the journal with other machines through a git remote.

    Name the remote once; it is remembered. Edits to different lines merge. Where they overlap, one side is kept as
    NAME.conflict-ID.md. Notes under sessions/ and peers/ stay here unless the setting sync-private is on.
    """
    limits.check_count(limit)
    with _deadline(timeout):
        result = journal().sync(remote, dry_run=dry_run)
    if form == "json":
        streams.json(_as_json(result, dry_run, limit))
    else:
        streams.lines(map(text.one_line, _as_lines(result, dry_run, limit)))


@contextmanager
def _deadline(seconds: int | None) -> Iterator[None]:
    """End git along with us, whether time runs out or we are told to stop. A sync may be cut off at any point."""
    import signal

    from mycelium.sync.status import TimedOut

    def stop(number: int, frame: object) -> None:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_GRACE_SECONDS)
        if number != signal.SIGALRM:
            raise KeyboardInterrupt
        raise TimedOut(f"gave up after {seconds} s; the notes are safe here, so check the remote and sync again")

    for number in (signal.SIGALRM, signal.SIGTERM):
        signal.signal(number, stop)
    signal.alarm(seconds or 0)
    try:
        yield
    except TimedOut as late:
        raise MyceliumError(str(late)) from None
    finally:
        signal.alarm(0)


def _as_lines(result: Synced, dry_run: bool, limit: int) -> Iterator[str]:
    def bounded(lines: list[str]) -> list[str]:
        more = [f"  (and {len(lines) - limit:,} more; raise --limit to see them)"] if len(lines) > limit else []
        return lines[:limit] + more

    sending = "would send" if dry_run else "sent"
    for heading, traffic in (("received {} from", result.received), (sending + " {} to", result.sent)):
        if traffic:
            yield f"{heading.format(traffic)} {result.remote}"
            yield from bounded([f"  {how:<8}{path}" for path, how in traffic.notes.items()])
    if not (result.received or result.sent):
        yield f"nothing to send to {result.remote}" if dry_run else f"up to date with {result.remote}"
    yield from bounded(
        [
            f"conflict in {path}: {text.clip(why, 100)}; one side is kept as {kept}"
            for path, kept, why in result.conflicts
        ]
    )
    yield from bounded([f"not synced: {text.clip(path, 300)}: {why}" for path, why in result.skipped.items()])
    if result.private and (dry_run or result.is_first):
        private = text.count(result.private, "note")
        yield f"kept here: {private} under sessions/ and peers/ (`mycelium config sync-private on` shares them)"


def _as_json(result: Synced, dry_run: bool, limit: int) -> dict[str, object]:
    def traffic(one: Traffic) -> dict[str, object]:
        listed = [{"path": path, "change": how} for path, how in islice(one.notes.items(), limit)]
        return {"notes": len(one.notes), "entries": one.entries, "changes": listed}

    lists = (result.sent.notes, result.received.notes, result.conflicts, result.skipped)
    return {
        "remote": result.remote,
        "dry_run": dry_run,
        "sent": traffic(result.sent),
        "received": traffic(result.received),
        "conflicts": [{"path": path, "kept_as": kept, "why": why} for path, kept, why in result.conflicts[:limit]],
        "skipped": [{"path": text.valid(path), "why": why} for path, why in islice(result.skipped.items(), limit)],
        "private": result.private,
        "truncated": any(len(one) > limit for one in lists),
    }
