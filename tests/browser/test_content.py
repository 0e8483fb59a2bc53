"""What the pages say, and that all of it can be read."""

import io
import os
import shutil
from pathlib import Path

import pypdf
import pytest

ROOT = Path(__file__).parents[2]
AXE = Path(os.environ.get("AXE", ROOT / "node_modules/axe-core/axe.min.js"))
PAGES = [["report"], ["query", "records.jsonl"]]
SENTENCE = "A sentence that goes on for long enough to fill any card, and ends in its number: " * 3


@pytest.mark.parametrize("command", PAGES)
def test_ids_labels_and_texts_stay_text(page, folder, command):
    hostile = ["</script><b>", "<!--<script>", "__proto__", '"><img src=x onerror=alert(1)>']
    records = [{"id": f"{t}{n}", "label": t, "meta": t, "text": t + "x" * n} for t in hostile for n in range(3)]
    folder.build(records)
    page.goto(folder.page(*command))
    assert set(page.locator(".card .id").all_text_contents()) == {record["id"] for record in records}
    assert page.locator(".id b, .label b, .picture b, dd b, img, a").count() == 0


@pytest.mark.parametrize("command", PAGES)
@pytest.mark.parametrize("width", [340, 1280])
def test_long_names_fit_a_window_and_can_be_read_in_full(page, folder, command, width):
    labels = [f"a_label_of_24_characte_{n}" for n in range(3)]
    folder.build({"id": f"{'x' * 300}{n}", "label": labels[n % 3], "text": f"{SENTENCE}{n}"} for n in range(9))
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(folder.page(*command))
    # An inline element has no box that could cut it.
    overflowing = """(nodes) => nodes.filter((n) => getComputedStyle(n).display != "inline"
        && (n.scrollWidth > n.clientWidth || n.scrollHeight > n.clientHeight + 1)).length"""
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".label, .named").evaluate_all(overflowing) == 0
    assert width < 1000 or page.locator(".scroll").evaluate_all(overflowing) == 0
    card = page.locator(".card.query").first
    assert card.locator(".cut").evaluate_all(overflowing) == 2
    card.focus()
    assert card.locator(".cut").evaluate_all(overflowing) == 0


def test_paper_has_every_class_and_every_metric(page, folder):
    folder.build({"id": n, "label": f"class{n // 2}x", "vector": [n // 2, n % 2]} for n in range(620))
    page.goto(folder.page("report", "--queries", "20"))
    assert page.locator("#classes tbody tr").count() == 300
    paper = page.pdf(format="A4")
    text = " ".join(sheet.extract_text() for sheet in pypdf.PdfReader(io.BytesIO(paper)).pages)
    table = text[text.index("Quality per class") : text.index("Confusions")]
    assert all(f"class{n}x" in table for n in range(310))
    assert all(word in table for word in ["precision", "bullseye", "retrieval", "overall"])


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious(page, shapes, scheme):
    if scheme == "dark" and "Firefox" in page.evaluate("navigator.userAgent"):
        pytest.skip("Playwright cannot set the colour scheme of Firefox")
    page.emulate_media(color_scheme=scheme)
    sampled = shapes.page("report", "--queries", "30") + "#class=key"
    for address in [sampled, shapes.page("query", "shapes/key/01.png", "-k", "14")]:
        page.goto(address)
        assert (page.evaluate("getComputedStyle(document.body).color") == "rgb(31, 41, 51)") == (scheme == "light")
        page.evaluate(AXE.read_text() + "; 0")
        faults = page.evaluate("axe.run()")["violations"]
        assert [(f["id"], f["nodes"][0]["html"]) for f in faults if f["impact"] in ("serious", "critical")] == []


def test_a_page_says_why_its_figures_differ(page, shapes, folder):
    for options, note in [
        ("--queries 30", "a sample of 30 objects"),
        ("--include-query", "its own first result"),
        ("--vantage-only", "ranking by vantage vector"),
        ("--budget 20", "are left out"),
        ("--rerank", "re-ranked"),
        ("-k 50", "Only the first 20"),
    ]:
        page.goto(shapes.page("report", *options.split()))
        assert note in page.text_content("#notes")
    folder.build({"label": "one", "vector": [n * 24284]} for n in range(3))
    page.goto(folder.page("report"))
    assert "two classes" in page.text_content("#notes") and "1. 24284" in page.text_content("#neighbors")
    page.goto(folder.page("query", "--id", "records.jsonl:1", "--radius", "1"))
    assert "no object is within" in page.text_content("main")


def test_only_a_class_of_the_index_gives_a_verdict(page, shapes):
    for name in ("a", "b"):
        shutil.copytree(shapes.path / "shapes/key", shapes.path / name, dirs_exist_ok=True)
    page.goto(shapes.page("query", "a/01.png", "b/02.png", "shapes/key/03.png"))
    assert [row.locator(".right, .wrong").count() for row in page.locator("section").all()] == [0, 0, 10]


def test_every_kind_of_object_has_a_picture_that_says_something(page, folder):
    files = [ROOT / "fixtures" / name for name in ("cmyk.jpg", "photo.png", "meshes/dog/1.obj")]
    folder.run("build", *files, "--measure-cmd", 'sh -c \'cmp -s "$0" "$1"; echo $?\' {a} {b}')
    page.goto(folder.page("report", "--measure-cmd", 'sh -c \'cmp -s "$0" "$1"; echo $?\' {a} {b}'))
    assert page.locator("#neighbors img").evaluate_all("(all) => all.filter((img) => img.naturalWidth).length") == 3
    folder.build({"points": [[5e6 + n, 9], [5e6, 10], [5e6 + 2, 11]]} for n in range(2))
    page.goto(folder.page("report"))
    circles = page.locator(".query circle").evaluate_all("(all) => all.map((dot) => dot.cy.baseVal.value)")
    assert sorted(circles) == pytest.approx([0, 127, 255], abs=1)
