"""import."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from mycelium.cli import streams
from mycelium.cli.command import REFUSED, allow_secret_option, command, format_option, journal, rationale_option
from mycelium.journal import text
from mycelium.journal.errors import BadInput

if TYPE_CHECKING:
    from mycelium.journal.importing import Imported

_NAMED = 20


@command("import", "mycelium import ~/notes", "mycelium import --from claude")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path())
@click.option("--from", "host", type=click.Choice(["claude", "codex"]), help="Take that agent's memory of DIR instead.")
@rationale_option
@allow_secret_option
@format_option()
def import_command(folder: str | None, host: str | None, form: str, **options: Any) -> None:
    """Copy a folder of notes into the journal.

    No note is overwritten, so it is safe to run again. Exits 1 if a note differs or cannot be read, and 65 if one is
    refused; all others are still imported.
    """
    from mycelium.journal import importing

    if host:
        from mycelium.hosts import peers

        incoming = peers.importable(host, folder or ".", streams.hint)
        result = importing.import_notes(journal().store, incoming, **options)
    elif folder:
        with streams.progress("importing") as progress:
            result = journal().import_folder(folder, progress=progress, **options)
    else:
        raise BadInput("name a folder, as in `mycelium import ~/notes`, or an agent, as in `--from claude`")
    if form == "json":
        streams.json(_json(result))
    else:
        streams.lines(_lines(result))
    if result.refused or result.failed or result.differing:
        raise click.exceptions.Exit(REFUSED if result.refused else 1)


def _lines(result: Imported) -> list[str]:
    groups = {
        "differing": dict.fromkeys(result.differing, "the journal has other text there, and keeps it"),
        "refused": result.refused,
        "failed": result.failed,
        "skipped": result.skipped,
    }
    counts = [f"imported {text.count(len(result.added), 'note')}"]
    counts += [f"{len(group):,} {label}" for label, group in {"unchanged": result.unchanged, **groups}.items() if group]
    groups["not text"] = dict.fromkeys(result.not_text, "imported, but not UTF-8, so grep and search pass over it")
    shown = []
    for label, group in groups.items():
        shown += [text.one_line(f"{label}: {path}: {reason}") for path, reason in list(group.items())[:_NAMED]]
        if len(group) > _NAMED:
            shown.append(f"{label}: {len(group) - _NAMED:,} more; `--format json` lists them")
    return [*shown, ", ".join(counts)]


def _json(result: Imported) -> dict[str, object]:
    shown: dict[str, object] = {"imported": len(result.added), "unchanged": len(result.unchanged)}
    shown |= {"differing": result.differing, "not_text": result.not_text}
    for label, group in (("refused", result.refused), ("failed", result.failed), ("skipped", result.skipped)):
        shown[label] = [{"path": text.valid(path), "reason": text.valid(reason)} for path, reason in group.items()]
    return shown
