"""Time every command through each interface, and print Markdown tables. `make bench` builds what this needs."""

import argparse
import os
import re
import tempfile
from pathlib import Path

from tests.benchmarks import calls, jobs, results
from tests.support import make_journal
from tests.support.cli import ROOT, Cli

ROUNDS = {"small": 11, "year": 21, "huge": 3}


def measure(options: argparse.Namespace, scratch: Path) -> results.Figures:
    def wanted(name: str) -> bool:
        return bool(re.search(options.only, name))

    pip = jobs.installed_wheel(scratch, next((ROOT / "dist/python").glob("*.whl")))
    for name in [name for name in os.environ if name.startswith(("MYCELIUM_", "XDG_", "PI_", "CLAUDE", "CODEX_"))]:
        del os.environ[name]
    os.environ["HOME"] = str(scratch)
    figures: results.Figures = {"pi": {}, "first": {}}
    for size in options.sizes:
        cli = Cli(scratch / size, scratch, calls.FOLDER)
        make_journal.generate(cli.mount, size, options.seed)
        os.sync()
        if wanted("first"):
            figures["first"][size] = jobs.first_use(cli)
        for mix in jobs.MIXES if size != "huge" and wanted("pi") else ():
            figures["pi"][f"`{size}`, {mix}"] = jobs.pi_run(cli, mix, ROUNDS["small"])
        if size == "year" and "small" in figures and wanted("growth"):
            figures["growth"] = jobs.growth(Cli(scratch / "small", scratch), cli, ROUNDS[size])
        if size == "year":
            for name, job in (("import", jobs.importing), ("events", jobs.events), ("idle", jobs.idle)):
                if wanted(name):
                    figures[name] = job(cli)
        figures[size] = calls.agents_commands(cli, pip, options.seed, ROUNDS[size], wanted)
        print(
            f"\n### {size}\n",
            *results.table(figures[size] | calls.other_commands(cli, pip, wanted)),
            sep="\n",
            flush=True,
        )
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=ROUNDS, default=list(ROUNDS))
    parser.add_argument("--seed", type=int, default=1, help="for the journals, and for what is looked for in them")
    parser.add_argument(
        "--only", default="", metavar="REGEX", help="rows by name; jobs: first, pi, growth, import, events, idle"
    )
    parser.add_argument("--chart", type=Path, metavar="SVG")
    options = parser.parse_args()
    # Beside the build, since the system's temporary folder may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(prefix="bench-", dir=ROOT / "dist") as scratch:
        figures = measure(options, Path(scratch))
    print("\n### First use\n", *results.first_use(figures["first"]), sep="\n")
    print("\n### Goals\n", *results.goals(figures), sep="\n")
    if options.chart:
        options.chart.write_text(results.chart(figures["year"]))


main()
