"""What arrives lands whole or not at all, through a power cut at any moment."""

import json
from pathlib import Path

from mycelium import Journal
from mycelium.journal import activity, clock, entries, logunion, notes, transaction
from mycelium.journal.arrivals import Arrival
from mycelium.journal.store import ARRIVAL
from tests.proofs import test_power_loss
from tests.proofs.judging import Trial
from tests.proofs.scenarios import Scenario, lived_in


def arrive(journal: Journal) -> None:
    store = journal.store
    with transaction.begin(store) as current:
        arrival = Arrival(store, store.staging_path())
        arrival.expect(notes.NotePath("n/b.md"), b"new\n")
        arrival.expect(notes.NotePath("never.md"), b"never put\n")
        for agent, path, content in (
            ("alice", "a.md", b"third\n"),
            ("far", "n/b.md", b"new\n"),
            ("far", "d/e/c.md", b""),
        ):
            note = notes.load(store, notes.NotePath(path))
            current.adopt([note])
            if content:
                arrival.put(note, content)
            else:
                arrival.remove(note)
            change = {"op": "write", "version": notes.version_of(content)} if content else {"op": "rm"}
            author = store.identity._replace(agent_id=agent)
            entry = entries.compose_tracked(
                clock.now(), author, {"path": path, "prior_version": note.version, **change}
            )
            arrival.log(activity.file_for(entry), logunion.as_lines([entry]))
        arrival.land()


def test_a_power_cut_at_any_moment(tmp_path: Path) -> None:
    assert test_power_loss.Story(Trial(Scenario("arrival", lived_in, arrive, ()), tmp_path)).check() > 10


def test_a_plan_that_leads_elsewhere_is_dropped(journal: Journal, mount: Path, hints: list[str]) -> None:
    journal.write("a.md", "a\n")
    (mount / ARRIVAL).mkdir()
    (mount / ARRIVAL / "0").write_text("planted")
    (mount / ARRIVAL / "plan.json").write_text(json.dumps([["record", "_local/../../outside", ""]]))

    journal.write("a.md", "works\n")

    assert not (mount.parent / "outside").exists()
    assert not (mount / ARRIVAL).exists()
    assert "could not finish an interrupted sync" in hints[-1]
