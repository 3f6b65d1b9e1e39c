"""A month of two agents' work on an invented project. Run it to remake the README's picture:

python -m tests.report.sample docs/report.png
"""

import os
import random
import sys
import tempfile
from pathlib import Path
from unittest import mock

from mycelium import Journal
from mycelium.journal import clock
from tests.report.browser import browsing

DAY = 86400 * clock.SECOND
TOPICS = ("tasks/checkout", "howto/release", "tasks/search", "incidents/queue", "project", "user")


def populate(mount: Path) -> None:
    chance, today = random.Random(4), clock.now()
    for age in range(30, 0, -1):
        agent = Journal(
            mount, agent_id=chance.choice(["pi-agent", "reviewer"]), session_id=f"{chance.getrandbits(48):012x}"
        )
        with mock.patch.object(clock, "now", return_value=today - age * DAY):
            for step in range(chance.choice([0, 1, 2, 3, 3, 4, 6, 8])):
                agent.append(f"{chance.choice(TOPICS)}.md", f"- Step {age}.{step} is done.")
            if age % 4 == 0:
                agent.log("decision", rationale="Keep the old endpoint for one more release.")
            tokens = chance.randrange(20_000, 90_000)
            agent.log(
                "turn_end",
                payload={"model": "scripted", "usage": {"total_tokens": tokens}, "cost": {"total": tokens / 2e5}},
            )
    agent, reviewer = (Journal(mount, agent_id=name, session_id=f"{name}-today") for name in ("pi-agent", "reviewer"))
    agent.evolve("convention", "One note per decision, with its reason and date.", target="decisions/")
    reviewer.evolve("lesson", "Run migrations before the deploy, never during it.", target="howto/release.md")
    agent.evolve("question", "Does the nightly export still need the legacy table?")
    body = "# Database\nWe use **Postgres 16** behind a pooler.\nThe pool holds 20 connections.\n"
    agent.write("decisions/database.md", body, rationale="Chosen for its JSON indexes.")
    reviewer.edit("decisions/database.md", "20", "50", rationale="The load test ran out of connections at 20.")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        browsing(Path(scratch, "profile")) as browser,
    ):
        os.environ["HOME"] = scratch
        populate(mount := Path(scratch, "shop/.pi/pi-mycelium/journal"))
        browser.show(Path(Journal(mount).report()), 1120, 1115)
        Path(sys.argv[1]).write_bytes(browser.screenshot())
