"""Write this release's sample journal into tests/data/journals: `python -m tests.proofs.make_kept_journal`."""

import json
import shutil
from pathlib import Path

from mycelium import Journal, __version__
from mycelium.journal import forgetting_text
from mycelium.journal.notes import version_of
from tests.proofs import scenarios
from tests.support.cli import ROOT

KEPT = ROOT / "tests" / "data" / "journals"


def main() -> None:
    mount = KEPT / f"v{__version__}"
    mount.mkdir(parents=True)  # a release's journal is never written again
    alice, bob = (Journal(mount, agent_id=agent, session_id=f"{agent}-1") for agent in ("alice", "bob"))
    past: dict[str, dict[str, str]] = {}

    def remember(path: str, as_of: str = "") -> None:
        content = alice.read(path).content
        past.setdefault(as_of or path, {})[version_of(content)] = content.decode()

    alice.write("list.md", scenarios.LONG, rationale="a <long> one & café")
    remember("list.md", "notes/list.md")
    for number in range(4):
        bob.append("list.md", f"- item {number}")
        remember("list.md", "notes/list.md")
    alice.mv("list.md", "notes/list.md")
    alice.write("gone.md", "Removed, but kept.\n")
    remember("gone.md")
    bob.rm("gone.md")
    Path(mount, "hand.md").write_text("Written by hand.\n")
    remember("hand.md")
    alice.edit("hand.md", "by hand", "by hand, then edited")
    remember("hand.md")
    held = alice.write("door.md", f"Say {scenarios.SECRET}.\n").version
    forgetting_text.forget_text(alice.store, scenarios.SECRET.encode(), yes=True)
    remember("door.md")
    past["door.md"][held] = alice.read("door.md").content.decode()
    alice.evolve("convention", "One topic a note.", target="notes/")
    bob.evolve("convention", "One topic a note, with a title.", target="notes/")
    bob.retire(alice.evolve("trial", "Try a daily note.", kind_definition="A habit on trial.").id, "It did not help.")
    bob.log("decision", path="hand.md", payload={"kept": True})
    scenarios.crashed(
        lambda one: one.write("a.md", "Not logged yet.\n"), "rename", ".versions", prepare=lambda _: None
    )(bob)
    remember("a.md")
    # Git would pass over all of _local for the first, and the others hold nothing that lasts.
    for path in ("_local/.gitignore", "_local/.reserve", "_local/.laid-out"):
        (mount / path).unlink()
    shutil.rmtree(mount / "_tx/staging")
    expected = {
        "notes": {path: alice.read(path).version for path in alice.ls(recursive=True).paths},
        "versions": past,
        "history": [[entry.text("agent_id"), entry.action, entry.path] for entry in alice.history(limit=99).entries],
        "active": [event.rationale for event in alice.evolution()],
        "pending": ["bob", "write", "a.md"],
    }
    (KEPT / f"{mount.name}.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
