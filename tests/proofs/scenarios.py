"""Every kind of change, and of recovery, as a starting state and one command."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mycelium import Journal
from mycelium.api import storage_errors
from mycelium.journal import clock, doctor, external, forgetting, forgetting_text, importing, prune, versions
from mycelium.journal.notes import version_of
from mycelium.journal.paths import NotePath
from tests.proofs import trees
from tests.proofs.interposing import KILL, TORN_KILL, Fault, Interposer, Killed
from tests.support.cli import ROOT

MOUNT = "deep/journal"  # within the folder that a scenario plays in
GO_JOURNALS = ROOT / "tests" / "data" / "go-journals"
LONG = "".join(f"line {number} of a note that is long enough for deltas\n" for number in range(60))

SECRET = "open-sesame"

Step = Callable[[Journal], object]


class Scenario(NamedTuple):
    name: str
    prepare: Step
    act: Step
    arguments: tuple[str, ...]  # the same change as a command line; empty if it has none
    stdin: str = ""
    stepwise: bool = False  # a series of changes, of which a crash may leave some
    erases: bytes = b""  # text that no file may hold afterwards
    logs_each_run: str = ""  # an op that a second run logs again, since it does the rest of the work


def open_journal(folder: Path, agent: str = "alice") -> Journal:
    return Journal(folder / MOUNT, agent_id=agent, session_id="session-1")


def nothing(journal: Journal) -> None:
    pass


def lived_in(journal: Journal) -> None:
    journal.write("a.md", "first\n")
    journal.write("a.md", "second\n")
    journal.write("d/long.md", LONG)
    journal.write("d/e/c.md", "deep\n")


def hand_edited(journal: Journal) -> None:
    lived_in(journal)
    Path(journal.path, "a.md").write_text("by hand\n")
    Path(journal.path, "d/e/c.md").unlink()


def from_go(name: str) -> Step:
    return lambda journal: shutil.copytree(GO_JOURNALS / name, journal.path)


def crashed(act: Step, name: str, place: str, fault: Fault = KILL, prepare: Step = lived_in) -> Step:
    """A journal in which `act` was killed at its first call of this name on a path that holds `place`."""

    def crash(journal: Journal) -> None:
        prepare(journal)
        start, trial = trees.capture(Path(journal.path)), Interposer()
        with trial.installed(clock.now()):
            act(journal)
        at = next(
            index
            for index, call in enumerate(trial.calls)
            if call.name == name and place in (call.arguments[0] if name == "rename" else call.path)
        )
        trees.plant(start, Path(journal.path))
        with suppress(Killed), Interposer(fault, at).installed(clock.now()):
            act(journal)
        assert os.listdir(f"{journal.path}/_tx/pending") or os.path.exists(f"{journal.path}/_tx/rewrite.json")

    return crash


def overwrite(journal: Journal) -> None:
    journal.write("a.md", "third\n", rationale="why")


def move_folder(journal: Journal) -> None:
    journal.mv("d", "x/y/d")


def remove_folder(journal: Journal) -> None:
    journal.rm("d", recursive=True)


def remark(journal: Journal) -> None:
    journal.log("decision", rationale="why")


def crashed_then_edited(journal: Journal) -> None:
    crashed(overwrite, "write", "_activity")(journal)
    Path(journal.path, "a.md").write_text("by hand\n")


def junk_record(journal: Journal) -> None:
    lived_in(journal)
    Path(journal.path, "_tx/pending/junk.json").write_text("{")


def with_files_to_import(journal: Journal) -> None:
    lived_in(journal)
    incoming = Path(journal.path).parents[1] / "incoming"
    (incoming / "n").mkdir(parents=True)
    for name in ("b.md", "n/c.md"):
        (incoming / name).write_text(f"the text of {name}\n")


@storage_errors()
def bring_in(journal: Journal) -> None:
    importing.import_folder(journal.store, f"{Path(journal.path).parents[1]}/incoming")


def with_a_secret_everywhere(journal: Journal) -> None:
    """In a note, in the log, and in versions that others rest on."""
    journal.write("d/long.md", f"{LONG}{SECRET}\n")
    journal.append("d/long.md", "more")
    journal.write("b.md", f"{LONG}{SECRET}\nmore\n")
    journal.write("b.md", LONG, rationale=f"drop {SECRET}")


def with_a_secret_note(journal: Journal) -> None:
    journal.write("d/long.md", f"{LONG}{SECRET}\n")
    journal.write("d/long.md", f"{LONG}shared\n")
    journal.write("b.md", f"{LONG}shared\n")
    journal.append("d/long.md", SECRET)


def forget_note(journal: Journal) -> None:
    forgetting.forget(journal.store, "d/long.md", yes=True)


def forget_text(journal: Journal, text: str = SECRET) -> None:
    forgetting_text.forget_text(journal.store, text.encode(), yes=True)


def with_old_versions(journal: Journal) -> None:
    lived_in(journal)
    for word in ("one", "two", "three"):
        journal.append("d/long.md", word)


@storage_errors()
def repair(journal: Journal) -> None:
    doctor.repair(journal.store)


def in_need_of_repair(journal: Journal) -> None:
    hand_edited(journal)
    for content in (b"first\n", LONG.encode()):
        Path(journal.path, versions.path_of(version_of(content), versions.WHOLE)).write_text("damaged")


_OVERWRITE = (overwrite, ("write", "a.md", "--rationale", "why"), "third\n")
_REMARK = (remark, ("log", "decision", "--rationale", "why"))

CHANGES = [
    Scenario("first-write", nothing, *_OVERWRITE),
    Scenario("first-log", nothing, *_REMARK),
    Scenario("write", lived_in, *_OVERWRITE),
    Scenario("write-new-folder", lived_in, lambda j: j.write("n/m/b.md", "new\n"), ("write", "n/m/b.md"), "new\n"),
    Scenario("write-over-hand-edit", hand_edited, *_OVERWRITE),
    Scenario("write-over-go", from_go("v0.5.0"), lambda j: j.write("notes/db.md", "x"), ("write", "notes/db.md"), "x"),
    Scenario("append", lived_in, lambda j: j.append("d/long.md", "more"), ("append", "d/long.md"), "more"),
    Scenario("edit", lived_in, lambda j: j.edit("a.md", "second", "2"), ("edit", "a.md", "--old=second", "--new=2")),
    Scenario("rm", lived_in, lambda j: j.rm("d/e/c.md"), ("rm", "d/e/c.md")),
    Scenario("mv", lived_in, lambda j: j.mv("d/e/c.md", "n/m/c.md"), ("mv", "d/e/c.md", "n/m/c.md")),
    Scenario("mv-folder", lived_in, move_folder, ("mv", "d", "x/y/d")),
    Scenario("rm-folder", lived_in, remove_folder, ("rm", "--recursive", "d")),
    Scenario("restore", lived_in, lambda j: j.restore("a.md"), ("restore", "a.md")),
    Scenario("log", lived_in, *_REMARK),
    Scenario(
        "evolve",
        lived_in,
        lambda j: j.evolve("habit", "why", kind_definition="what"),
        ("evolve", "habit", "--rationale", "why", "--kind-definition", "what"),
    ),
    Scenario(
        "adopt",
        hand_edited,
        lambda j: external.take_in(j.store, [NotePath("a.md"), NotePath("d/e/c.md")]),
        (),
        stepwise=True,
    ),
]

_FORGET_TEXT = ("forget", "--text", "--yes")

CARE = [
    Scenario("import", with_files_to_import, bring_in, ("import", "incoming"), stepwise=True),
    Scenario("forget", with_a_secret_note, forget_note, ("forget", "d/long.md", "--yes"), erases=SECRET.encode()),
    Scenario("forget-text", with_a_secret_everywhere, forget_text, _FORGET_TEXT, SECRET, erases=SECRET.encode()),
    Scenario(
        "forget-text-over-go",
        from_go("v0.5.0"),
        lambda j: forget_text(j, "benchmarked"),
        _FORGET_TEXT,
        "benchmarked",
        erases=b"benchmarked",
    ),
    Scenario(
        "prune",
        with_old_versions,
        lambda j: prune.prune(j.store, "0s"),
        ("doctor", "--prune", "0s"),
        stepwise=True,
        logs_each_run="prune",
    ),
    Scenario(
        "repair",
        in_need_of_repair,
        repair,
        ("doctor", "--repair"),
        stepwise=True,
        logs_each_run="set_aside",
    ),
]

RECOVERIES = [
    Scenario("recover-unapplied", crashed(overwrite, "rename", "/a.md"), *_REMARK),
    Scenario("recover-without-version", crashed(overwrite, "rename", ".versions"), *_REMARK),
    Scenario("recover-torn-line", crashed(overwrite, "write", "_activity", TORN_KILL), *_REMARK),
    Scenario("recover-logged", crashed(overwrite, "unlink", "pending"), *_REMARK),
    Scenario("recover-mv-folder", crashed(move_folder, "write", "_activity", TORN_KILL), *_REMARK),
    Scenario("recover-rm-folder", crashed(remove_folder, "write", "_activity"), *_REMARK),
    Scenario("recover-hand-edit", crashed_then_edited, *_REMARK),
    Scenario(
        "recover-forget-text",
        crashed(forget_text, "rename", "/d/long.md", prepare=with_a_secret_everywhere),
        *_REMARK,
        erases=SECRET.encode(),
    ),
    Scenario("recover-junk", junk_record, *_REMARK),
    Scenario("recover-go-write", from_go("v0.2.1-pending-write"), *_REMARK),
    Scenario("recover-go-unapplied", from_go("v0.2.1-pending-write-unapplied"), *_REMARK),
]

SCENARIOS = {scenario.name: scenario for scenario in CHANGES + CARE + RECOVERIES}
