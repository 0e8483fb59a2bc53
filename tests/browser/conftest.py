"""Pages in headless Chromium and Firefox, as their packages install them."""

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


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    with sync_playwright() as playwright:
        if request.param == "chromium":
            program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
            yield playwright.chromium.launch(executable_path=program, args=OFFLINE)
        else:
            program = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
            yield playwright.firefox.launch(executable_path=program, channel="moz-firefox")


@pytest.fixture
def page(browser):
    """A page that fails its test on any console error or request beyond its own file."""
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
    yield page
    page.close()
    assert not problems


class Folder:
    def __init__(self, path):
        self.path = path

    def run(self, *arguments):
        return subprocess.run([PROGRAM, *arguments], cwd=self.path, check=True, capture_output=True, text=True).stdout

    def build(self, records):
        (self.path / "records.jsonl").write_text("\n".join(map(json.dumps, records)))
        self.run("build", "records.jsonl", "--force")

    def page(self, command, *arguments):
        """The address of a new page by `report` or `query`."""
        name = f"{len(list(self.path.iterdir()))}.html"
        self.run(command, "-o" if command == "report" else "--html", name, *arguments)
        return (self.path / name).as_uri()


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """An index of the sample shapes, with its `report`."""
    folder = Folder(tmp_path_factory.mktemp("shapes"))
    shutil.copytree(ROOT / "fixtures/shapes", folder.path / "shapes")
    folder.run("build", "shapes")
    folder.run("update", "shapes/moon/03.png", "--meta", '{"place": "Sea of Rains"}')
    folder.report = folder.page("report", "-k", "14")
    return folder
