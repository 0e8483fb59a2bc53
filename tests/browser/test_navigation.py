"""Finding one's way in the report."""

import json

import pytest
from playwright.sync_api import expect


def selected(page):
    return page.locator("#facts dd").first.text_content()


def centre(page, selector):
    """Once the map has been drawn again."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    box = page.locator(selector).evaluate("(node) => node.getBoundingClientRect().toJSON()")
    return complex(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def dot(id):
    return f'.dot[data-id="{id}"]'


def test_a_dot_shows_its_true_neighbours_which_link_to_their_files(page, shapes):
    page.goto(shapes.report)
    last = page.locator(".dot").last
    query = last.get_attribute("data-id")
    last.hover()
    assert page.locator("#tip .id").text_content() == query
    last.click()
    truth = [line.split() for line in shapes.run("query", "--exact", "-k", "14", "--id", query).splitlines()[1:]]
    assert page.locator("#neighbors .id").all_text_contents() == [query] + [row[2] for row in truth]
    assert page.locator("#neighbors .distance").all_text_contents()[1:] == [f"{row[0]}. {row[1]}" for row in truth]
    assert (page.locator("#neighbors .right").count(), page.locator("#neighbors .wrong").count()) == (11, 3)
    assert page.locator("#neighbors a").first.evaluate("(link) => link.href") == (shapes.path / query).as_uri()


def test_the_search_moves_the_map_and_the_address_remembers(page, shapes):
    page.goto(shapes.report)
    for sought, found in [("KEY/1", 3), ("rabbit", 12), ("no such", 0), ("rains sea", 1)]:
        page.fill("#find", sought)
        expect(page.locator("#found .card")).to_have_count(found)
    before = centre(page, dot("shapes/moon/03.png")) - centre(page, "#map")
    page.press("#find", "Enter")
    assert selected(page) == "shapes/moon/03.png"
    assert abs(centre(page, dot(selected(page))) - centre(page, "#map")) < abs(before)
    page.locator("#legend button", has_text="key").click()
    page.reload()
    assert (selected(page), page.text_content("#class-name")) == ("shapes/moon/03.png", "key")


def test_keys_select_zoom_and_move(page, shapes):
    page.goto(shapes.report)
    page.focus("#find")
    for _ in range(4):
        page.keyboard.press("Tab")
    moves = 0
    for key, way in [("ArrowRight", 1), ("ArrowDown", 1j), ("ArrowLeft", -1), ("ArrowUp", -1j)]:
        before = selected(page)
        page.keyboard.press(key)
        moves += selected(page) != before
        assert ((centre(page, dot(selected(page))) - centre(page, dot(before))) / way).real >= 0
    assert moves >= 3
    page.keyboard.press("+")
    page.keyboard.press("+")
    start = centre(page, dot(selected(page)))
    assert 0 < page.locator('.dot:not([d=""])').count() < 120
    page.keyboard.press("Shift+ArrowLeft" if start.real < centre(page, "#map").real else "Shift+ArrowRight")
    assert abs(centre(page, dot(selected(page))) - start) > 20
    page.keyboard.press("0")
    expect(page.locator('.dot:not([d=""])')).to_have_count(120)


def test_fingers_zoom_until_copies_come_apart(page, folder):
    folder.build({"id": n, "vector": [n // 30 * n, 0]} for n in range(40))
    page.goto(folder.page("report"))

    def touch(kind, finger, at):
        event = {"pointerId": finger, "pointerType": "touch", "clientX": at.real, "clientY": at.imag, "bubbles": True}
        page.evaluate("([kind, event]) => map.dispatchEvent(new PointerEvent(kind, event))", [kind, event])

    start = centre(page, dot(7))
    for step in [
        ("down", 1, start),
        ("down", 2, start + 1),
        ("move", 2, start + 400),
        ("up", 2, start),
        ("up", 1, start),
    ]:
        touch(f"pointer{step[0]}", *step[1:])
    own = centre(page, dot(7))
    others = [node.get_attribute("data-id") for node in page.locator('.dot:not([d=""])').all()]
    assert all(abs(centre(page, dot(other)) - own) > 18 for other in others if other != "7")
    touch("pointerdown", 1, own + 5)
    touch("pointerup", 1, own + 5)
    assert selected(page) == "7"


def test_a_class_shows_its_members_its_confusions_and_its_worst_queries(page, folder):
    places = {"a": [0, 1, 2, 21.4], "b": [20, 21, 22, 23], "c": [50, 51, 52, 53]}
    folder.build({"id": f"{label}{x}", "label": label, "vector": [x]} for label in places for x in places[label])
    page.goto(folder.page("report"))
    for first in "ac":
        page.locator("#classes th button").first.click()
        assert page.locator("#classes tbody td").first.text_content() == first
    page.locator("#classes tbody button", has_text="a").click()
    assert page.locator(".class:not(.dimmed) .dot").count() == page.locator("#members .card").count() == 4
    assert page.locator("#worst .card").first.text_content() == "21.40 of 3 rightaa21.4"
    share = json.loads(folder.run("eval", "--json"))["confusions"]["a"]["b"]
    assert share == pytest.approx(0.5) and page.text_content("#class-confusions").split() == ["b", "50.0%"]
