"""The report, as a file and in a real browser."""

import stat
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from tests.report import sample
from tests.report.browser import browsing
from tests.support.cli import BINARY, INSTALLED
from tests.support.server import eventually

ACTIVE_MARKUP = "<script>window.ran = 1</script><img src='a.png' onerror='window.ran = 1'></style></pre>{{ 7 * 7 }}"
VISIBLE_ITEMS = "[...document.querySelectorAll('[data-item]')].filter(item => item.checkVisibility()).length"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with browsing(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


def report(cli, *arguments) -> Path:
    return Path(cli("report", *arguments).out.removesuffix("\n"))


def test_it_answers_what_was_learned_at_any_width_and_in_both_schemes(cli, mount, browser):
    sample.populate(mount)
    page = report(replace(cli, program=BINARY))
    backgrounds = set()
    for width, scheme in ((1100, "light"), (340, "dark")):
        browser.show(page, width, scheme=scheme)
        assert browser.value("document.documentElement.scrollWidth") == width
        backgrounds.add(browser.value("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    shown = browser.value("document.body.innerText")
    for expected in ("Open questions", "ran out of connections", "+The pool holds 50", "scripted", "$0."):
        assert expected in shown
    assert browser.value("document.querySelector('.note strong').textContent") == "Postgres 16"
    assert browser.value("document.querySelectorAll('svg g').length") >= 30


def test_the_keyboard_filters_and_copies_a_command_that_undoes_the_change(cli, journal, mount, browser):
    name = "-it's $(a) `note`.md"
    journal.write("other.md", "x")
    journal.write(name, "right")
    journal.write(name, "wrong", rationale="Café rumour")
    browser.show(report(cli))
    browser.press("/", "/")
    browser.call("Input.insertText", text="RUMOUR cafe")
    assert browser.value(VISIBLE_ITEMS) == 1
    for _ in range(5):
        if browser.value("document.activeElement.tagName") != "BUTTON":
            browser.press("Tab")
    browser.press("Enter", "\r")
    eventually(lambda: browser.value("document.activeElement.textContent") != "Copy")
    command = browser.value("getSelection().toString()")
    subprocess.run(["/bin/sh", "-c", command], env={"PATH": str(INSTALLED.parent)}, cwd="/", check=True)
    assert (mount / name).read_text() == "right"
    browser.press("Escape")
    assert browser.value(VISIBLE_ITEMS) > 3


def test_nothing_from_the_journal_is_live(cli, journal, mount, browser):
    links = "[a](javascript:ran=1) [b](JaVaScRiPt&#58;ran=1) [c](data:text/html,x) [d](//example.invalid) <vbscript:x>"
    journal.write("a.md", f"{ACTIVE_MARKUP}\n\n{links} ![i](i.png) [ok](https://example.invalid/)")
    journal.write('"><svg onload="ran=1">.html', ACTIVE_MARKUP, rationale=ACTIVE_MARKUP)
    journal.write("latin.md", b"caf\xe9")
    journal.evolve("question", ACTIVE_MARKUP, target=ACTIVE_MARKUP)
    journal.log(ACTIVE_MARKUP)
    for payload in ({"model": ACTIVE_MARKUP, "usage": ACTIVE_MARKUP, "cost": [1]}, 7):
        journal.log("turn_end", payload=payload)
    page = report(cli)
    browser.show(page)
    assert browser.value("[window.ran, document.scripts.length, document.images.length]") == [None, 1, 0]
    outside = browser.value("[...document.links].map(link => link.getAttribute('href')).filter(to => to[0] != '#')")
    assert outside == ["https://example.invalid/"]
    assert ACTIVE_MARKUP in browser.value("document.body.innerText")
    requests = [event["params"]["request"]["url"] for event in browser.events if "request" in event["params"]]
    assert set(requests) == {page.as_uri()}
    assert not [event for event in browser.events if event["method"] in ("Log.entryAdded", "Runtime.exceptionThrown")]


def test_it_is_private_bounded_and_says_what_it_left_out(cli, journal, mount, tmp_path):
    journal.write("big.md", "é" * 500_000)
    for number in range(230):
        journal.write(f"n/{number}.md", "x")
    journal.append("big.md", "more")
    (output := tmp_path / "out.html").write_text("older")
    html = report(cli, "--output", output).read_text()
    assert stat.S_IMODE(output.stat().st_mode) == 0o600
    assert len(html) < 500_000
    for expected in ("32 older changes left out", "31 older notes left out", "The rest of this note is left out"):
        assert expected in html
    assert "Nothing changed in this time" in report(cli, "--since", "2200-01-01").read_text()
    assert "inside the journal" in cli("report", "--output", mount / "big.md", code=2).err


def test_open_hands_the_page_to_the_users_browser(cli, journal, tmp_path):
    journal.write("a.md", "x")
    (opener := tmp_path / "opener").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    opener.chmod(0o700)
    page = report(cli.with_env(BROWSER=str(opener)), "--open")
    assert (tmp_path / "opened").read_text() == page.as_uri() + "\n"


def test_a_note_cannot_swell_the_page(journal, tmp_path):
    journal.write("links.md", "[a]: https://example.com/" + "x" * 10_000 + "\n\n" + "[a] " * 3000)
    journal.report(output=tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 100_000
