"""The HTML pages, in headless Chromium."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]
PROGRAM = os.environ.get("VINDEX", ROOT / "target/debug/vindex")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def page():
    """A page that fails its test on any console error or request beyond its own file."""
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=OFFLINE).new_page()
        problems = []
        page.on("pageerror", problems.append)
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
        yield page
        assert not problems


def run(folder, *arguments):
    return subprocess.run([PROGRAM, "--json", *arguments], cwd=folder, check=True, capture_output=True).stdout


def test_a_dot_shows_its_true_neighbours_and_the_legend_highlights_a_class(page, tmp_path):
    run(tmp_path, "build", ROOT / "fixtures/shapes")
    run(tmp_path, "report", "-k", "14", "-o", "report.html")
    page.goto((tmp_path / "report.html").as_uri())

    dot = page.locator(".dot").last
    query = dot.get_attribute("data-id")
    dot.hover()
    assert page.locator("#tip .id").text_content() == query
    dot.click()
    truth = json.loads(run(tmp_path, "query", "--exact", "-k", "14", "--id", query))["neighbors"]
    assert page.locator("#neighbors .id").all_text_contents() == [query] + [found["id"] for found in truth]
    distances = page.locator("#neighbors .distance").all_text_contents()[1:]
    assert [float(text) for text in distances] == pytest.approx([found["distance"] for found in truth], rel=1e-3)
    assert (page.locator("#neighbors .right").count(), page.locator("#neighbors .wrong").count()) == (11, 3)

    page.locator("#legend button", has_text="key").click()
    shown = [dot.get_attribute("data-id") for dot in page.locator(".class:not(.dimmed) .dot").all()]
    assert len(shown) == 12 and all("/key/" in id for id in shown)
    for first in ("arrow", "star"):
        page.locator("#classes th").first.click()
        assert page.locator("#classes tbody td").first.text_content() == first


@pytest.mark.parametrize("command", [["report", "-o"], ["query", "texts.jsonl", "--html"]])
def test_ids_labels_and_texts_stay_text(page, tmp_path, command):
    hostile = ["</script><b>", "<!--<script>", "__proto__", '"><img src=x onerror=alert(1)>']
    records = [{"id": f"{text}{n}", "label": text, "text": text + "x" * n} for text in hostile for n in range(3)]
    (tmp_path / "texts.jsonl").write_text("\n".join(map(json.dumps, records)))
    run(tmp_path, "build", "texts.jsonl")
    run(tmp_path, *command, "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    assert set(page.locator(".card .id").all_text_contents()) == {record["id"] for record in records}
    assert page.locator(".card b, img").count() == 0
