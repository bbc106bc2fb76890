import random

import pytest

from hfre import Graph, Mention, Record, Triple
from tests.graph import awkward
from tests.graph.browser import CHROMIUM, chromium, settle
from tests.tiny import sentence

pytest.importorskip("playwright")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")

ROWS = [("Noor", "sued", "Brio", 0.9), ("Ravi", "left", "Brio", 0.7), ("Brio", "bought", "Lumen", 0.5)]
ROWS += [("Inès", "left", "Osprey", 0.3), ("Noor", "left", "Brio", 0.2)]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    """Open a graph's page. The test fails if the page reports an error or asks for any other file."""
    page, troubles = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.on("pageerror", troubles.append)
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or troubles.append(request.url))

    def show(graph, in_notebook=False):
        path = tmp_path / "kg.html"
        path.write_text(f"<meta charset=utf-8>{graph._repr_html_()}", "utf-8") if in_notebook else graph.save(path)
        page.goto(path.as_uri())
        settle(frame := page.frames[-1])
        return frame if in_notebook else page

    yield show
    page.close()
    assert not troubles


def graph_of(rows, **options):
    records = [sentence(*row[:3]) for row in rows]
    for record, row in zip(records, rows, strict=True):
        record.triples[0].score = row[3]
    return Graph.from_records(records, **options)


def listed(page):
    settle(page)
    rows = page.locator(".row .pair").all_text_contents()
    assert page.evaluate("view.edges.length") == len(rows)
    return rows


def click_canvas(page, point):
    x, y = page.evaluate(point)
    page.click("#canvas", position={"x": x, "y": y})


def test_the_filters_narrow_the_list_and_the_graph(show):
    page = show(graph_of(ROWS, facts=[ROWS[0][:3]]))
    assert len(listed(page)) == 5
    page.fill("#min-score", "0.5")
    assert listed(page) == ["Noor → Brio", "Ravi → Brio", "Brio → Lumen"]
    page.check("#only-new")
    assert listed(page) == ["Ravi → Brio", "Brio → Lumen"]
    page.fill("#min-score", "0")
    page.click("#relations button:has-text('left')")
    assert listed(page) == ["Ravi → Brio", "Inès → Osprey", "Noor → Brio"]
    page.fill("#search", "INES osp")
    assert listed(page) == ["Inès → Osprey"]
    page.fill("#search", ".")
    assert listed(page) == []
    assert page.is_visible("#notice")
    page.check("#in-sentences")
    assert len(listed(page)) == 3


def test_an_edge_shows_its_sentences_and_a_node_its_neighbours(show):
    page = show(graph_of(ROWS))
    for number, relation in [(0, "sued"), (4, "left")]:  # both join Noor and Brio
        click_canvas(page, f"view.along(facts[{number}], 0.5)")
        assert page.text_content("blockquote p") == f"Noor {relation} Brio ."
    assert (page.text_content("mark.head"), page.text_content("mark.tail")) == ("Noor", "Brio")
    click_canvas(page, "[facts[2].tail.left, facts[2].tail.top]")
    assert listed(page) == ["Brio → Lumen"]
    page.select_option("#steps", "2")
    assert len(listed(page)) == 4
    page.click("#unfocus")
    assert len(listed(page)) == 5


@pytest.mark.parametrize("in_notebook", [False, True])
def test_markup_stays_text(show, in_notebook):
    page = show(Graph.from_records(awkward.records()), in_notebook)
    for record in awkward.records():
        page.press("#list", "ArrowDown")
        triple = record.triples[0]
        assert page.text_content("blockquote p") == record.text
        assert page.locator("mark").all_text_contents() == [triple.head.text, triple.tail.text]
        assert page.text_content("#details .relation") == triple.relation
    assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 2]


def test_nested_mentions_repeat_no_word(show):
    triple = Triple(Mention("Port of Leith", 4, 17), "in", Mention("Leith", 12, 17))
    page = show(Graph.from_records([Record("The Port of Leith grew.", [triple])]))
    page.click(".row")
    assert page.text_content("blockquote p") == "The Port of Leith grew."
    assert page.text_content("mark.head.tail") == "Leith"
    assert not page.is_visible("#min-score")


def test_an_empty_graph_says_so(show):
    assert "no facts" in show(Graph([])).text_content("#notice")


def test_ten_thousand_facts(show):
    rng = random.Random(0)
    rows = [
        (f"Person {i // 2}", f"r{i % 14}", f"Firm {int(3000 * rng.random() ** 3)}", rng.random()) for i in range(10_000)
    ]
    page = show(graph_of(rows))
    assert page.text_content("#count") == "10,000 of 10,000 facts"
    assert page.locator(".row").count() < 30
    places = page.evaluate("view.nodes.map(node => [node.left, node.top])")
    assert all(0 < x < 720 and 0 < y < 900 for x, y in places)
    assert len({(x // 3, y // 3) for x, y in places}) > 0.7 * len(places)  # spread out, not in a heap
    page.fill("#search", "person 4321")
    assert len(listed(page)) == 2
