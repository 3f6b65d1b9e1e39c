"""The figures as Markdown tables, checked against the goals, and as a chart."""

import math
from collections.abc import Iterator
from html import escape
from typing import Any

from tests.benchmarks.calls import Table

Figures = dict[str, Any]
COLUMNS = ("floor", "go", "rg", "session", "folder", "binary", "pip", "mcp", "python")
# On the `year` journal: the call, whose time is at most this many times whose.
GOALS = (
    ("read", "session", 1.7, "floor"),
    *((name, "session", 2, "floor") for name in ("write", "append", "edit")),
    *((name, "session", 3, "floor") for name in ("evolve --active", "history")),
    ("search", "session", 4, "floor"),
    ("grep WORD", "session", 0.5, "go"),
    ("grep the log", "session", 1, "go"),
    ("grep the log, regex", "session", 0.2, "go"),
    *((name, "binary", most, "floor") for name, most in (("read", 4.5), ("write", 7.5), ("search", 9))),
)
_CHARTED = ("read", "write", "history", "evolve --active", "search", "grep WORD", "grep the log", "grep the log, regex")
_SERIES = {"go": ("Go 0.5.0", "#8b93a1"), "session": ("In a session", "#2f8b57"), "binary": ("Cold binary", "#d39a3a")}


def _row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def _ms(value: float | None) -> str:
    return "" if value is None else f"{value:,.{int(value < 100)}f}"


def table(times: Table) -> Iterator[str]:
    columns = [column for column in COLUMNS if any(column in row for row in times.values())]
    yield _row("ms", *columns)
    yield _row("---", *["--:"] * len(columns))
    for name, row in times.items():
        yield _row(name, *(_ms(row.get(column)) for column in columns))


def first_use(by_size: dict[str, Table]) -> Iterator[str]:
    yield _row("", "First `evolve --active`", "Later", "First `search`", "Later")
    yield _row("---", *["--:"] * 4)
    for size, calls in by_size.items():
        cells = [
            f"{call['seconds']:.1f} s, " * name.endswith("first") + f"{call['megabytes']:.0f} MB"
            for name, call in calls.items()
        ]
        yield _row(f"`{size}`", *cells)


def _goals(figures: Figures) -> Iterator[tuple[str, str, float, float, str]]:
    """What, the raw figures, the measure, its limit and how to show those."""
    year = figures.get("year", {})
    for size, run in figures.get("pi", {}).items():
        raw = f"{_ms(run['ours'])} against {_ms(run['bare'])} ms"
        yield f"Time added to a Pi run: {size}", raw, run["ours"] / run["bare"] - 1, 0.3, "{:+.0%}"
    for name, ours, most, other in GOALS:
        if row := year.get(name):
            raw = f"{_ms(row[ours])} against {_ms(row[other])} ms"
            yield f"{name}: {ours} over {other}", raw, row[ours] / row[other], most, "{:.2f}x"
    if row := year.get("read"):
        yield "The single file over its folder", "", row["binary"] - row["folder"], 3, "{:+.1f} ms"
    if job := figures.get("growth"):
        raw = f"{_ms(job['year'])} against {_ms(job['small'])} ms"
        yield "Cold evolve --active: `year` over `small`", raw, job["year"] - job["small"], 15, "{:+.1f} ms"
    if job := figures.get("import"):
        raw = f"{_ms(job['ours'])} against {_ms(job['go'])} ms"
        yield "import of 5,000 notes over Go's writes", raw, job["ours"] / job["go"], 1 / 3, "{:.2f}x"
    if job := figures.get("events"):
        raw = f"{job['ours']:,.0f} against {job['go']:,.0f} a second"
        yield "Time per event over Go's", raw, job["go"] / job["ours"], 1 / 20, "{:.3f}x"
    if job := figures.get("idle"):
        yield "The idle server's memory (PSS)", "", job["megabytes"], 80, "{:.0f} MB"
        yield "Its CPU time in 5 s", "", job["cpu_ms"], 0, "{:.0f} ms"


def goals(figures: Figures) -> Iterator[str]:
    yield _row("Goal", "Measured", "", "At most", "Met")
    yield _row("---", "---", "--:", "--:", "---")
    for what, raw, value, most, shown in _goals(figures):
        yield _row(what, raw, shown.format(value), shown.format(most), "yes" if value <= most else "**no**")


def chart(year: Table) -> str:
    def at(milliseconds: float) -> float:
        return round(150 + 165 * math.log10(max(milliseconds, 1)), 1)

    bottom = 40 + 46 * len(_CHARTED)
    parts = [f'<rect width="760" height="{bottom + 45}" rx="8" fill="#fff"/>']
    for number, (label, colour) in enumerate(_SERIES.values()):
        left = 150 + 130 * number
        parts.append(f'<rect x="{left}" y="12" width="10" height="10" fill="{colour}"/>')
        parts.append(f'<text x="{left + 15}" y="21">{label}</text>')
    for tick in (1, 10, 100, 1000):
        parts.append(f'<path d="M{at(tick)} 34V{bottom}" stroke="#ddd"/>')
        parts.append(f'<text x="{at(tick)}" y="{bottom + 15}" text-anchor="middle">{tick:,}</text>')
    parts.append(f'<text x="150" y="{bottom + 34}">Milliseconds a call on the year journal, log scale</text>')
    for index, name in enumerate(_CHARTED):
        parts.append(f'<text x="140" y="{62 + 46 * index}" text-anchor="end">{escape(name)}</text>')
        for number, (series, (_, colour)) in enumerate(_SERIES.items()):
            if (value := year[name].get(series)) is not None:
                top = 40 + 46 * index + 12 * number
                parts.append(f'<rect x="150" y="{top}" width="{at(value) - 150:.1f}" height="10" fill="{colour}"/>')
                parts.append(f'<text x="{at(value) + 5}" y="{top + 9}" font-size="10">{_ms(value)}</text>')
    font = 'font-family="sans-serif" font-size="12"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 {bottom + 45}" {font}>'
    return "\n".join([head, *parts, "</svg>", ""])
