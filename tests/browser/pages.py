"""Renders a report, and reads it as it is on the screen."""

import json

from tests.playbooks import ROOT

SCREENSHOTS = ROOT / "build/screenshots"


def report(site, folder, *options):
    site.succeeds("render", "-e", f"render_dir={folder}/out", *options)
    return folder / "out/report.html"


def each(browser, selector, expression):
    return browser.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")


def visible(browser, selector):
    return [text for text in each(browser, selector, "e.checkVisibility() && e.innerText.trim()") if text]


def rows(browser, table):
    """By each row's first word, its cells."""
    cells = each(browser, f"{table} tbody tr", "e.checkVisibility() && [...e.cells].map(c => c.innerText.trim())")
    return {row[0].split()[0]: row for row in cells if row}
