"""Make a data folder for `retrieval.py` from this machine's manual pages.

    python -m tests.benchmarks.retrieval_manuals DATA

Each page becomes a note without its NAME section, and the one-line summary in that section, which the page's authors
wrote, is the question that should find it. It needs `groff`.
"""

import gzip
import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

MANUALS = Path("/usr/share/man")
GROUPS = {
    "admin": "man8/*",
    "formats": "man5/*",
    "git": "man1/git-*",
    "library": "man3/*.3.gz",
    "openssl": "man1/openssl-*",
    "syscalls": "man2/*",
}
MOST_PAGES = 200


def rendered(page: Path) -> str:
    command = ["groff", "-t", "-man", "-Tutf8", "-P-cbou", "-rHY=0", "-rLL=100n"]
    done = subprocess.run(command, input=gzip.decompress(page.read_bytes()), capture_output=True, check=False)
    plain = re.sub(r"(?m)^(?=[A-Z][A-Z ]+$)", "## ", done.stdout.decode(errors="replace"))
    return re.sub(r"(?m)^ +| +(?= )", "", plain)


def write_group(data: Path, group: str) -> dict[str, list[str]]:
    """Returns the notes that each summary describes."""
    pages = [page for page in sorted(MANUALS.glob(GROUPS[group])) if page.suffix == ".gz" and not page.is_symlink()]
    (data / "notes" / group).mkdir(parents=True)
    described = defaultdict(list)
    for page in pages[:: len(pages) // MOST_PAGES + 1]:
        found = re.search(r"(?s)## NAME\n[^#]*?\s[-‐−—]\s([^#]+?)\n\n(## .*)", rendered(page))
        if found:
            name = page.name.rsplit(".", 2)[0]
            (data / "notes" / group / f"{name}.md").write_text(f"# {name}\n\n{found[2]}", encoding="utf-8")
            described[" ".join(found[1].split())].append(f"{name}.md")
    return described


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    questions = [
        json.dumps({"group": group, "q": summary, "gold": gold})
        for group in GROUPS
        for summary, gold in write_group(folder, group).items()
    ]
    (folder / "queries.jsonl").write_text("\n".join([*questions, ""]))
