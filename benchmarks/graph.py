"""Merging and writing graphs of 10,000 and 100,000 facts, and using the page in Chromium."""

import random
import tempfile
from pathlib import Path

import hfre
from benchmarks.measure import data_folder, process, report, seconds
from hfre import Mention, Record, Triple
from tests.graph.browser import CHROMIUM, chromium, settle

SUFFIXES = (".html", ".csv", ".jsonl", ".graphml", ".ttl", ".neo4j")


def made_up(count):
    """Two facts about each person. A few firms take most of them, which joins nearly all into one part."""
    rng = random.Random(0)
    for number in range(count):
        head, tail = f"Person {number // 2}", f"Firm {int(0.3 * count * rng.random() ** 3)}"
        text = f"{head}, whom the report names on its second page, was seen last spring at the offices of {tail}."
        mentions = Mention(head, 0, len(head)), Mention(tail, len(text) - len(tail) - 1, len(text) - 1)
        yield Record(text, [Triple(mentions[0], f"relation_{number % 20}", mentions[1], rng.random())], str(number))


def files(folder, count):
    source = folder / f"{count}.jsonl"
    hfre.data.write_records(made_up(count), source)
    graph = hfre.Graph.from_records(source)
    reading = seconds(lambda: list(hfre.data.read_records(source)), 2)
    merging = seconds(lambda: hfre.Graph.from_records(source), 2)
    report(f"Graph.from_records, {count:,} facts", seconds=merging, times_reading_alone=merging / reading)
    writing = {s[1:]: seconds(lambda s=s: graph.save(source.with_stem("kg").with_suffix(s), True), 1) for s in SUFFIXES}
    report("  seconds to write", **writing)
    elapsed, peak = process("-m", "hfre", "graph", source, "--out", source.with_suffix(".html"))
    report("  hfre graph, to HTML", seconds=elapsed, peak_MiB=peak)
    return source.with_suffix(".html")


def page(browser, name, path):
    tab = browser.new_page(viewport={"width": 1440, "height": 900})

    def timed(action):
        return seconds(lambda: (action(), settle(tab)), 1)

    report(
        f"page, {name}: seconds to",
        list=seconds(lambda: tab.goto(path.as_uri()), 1),
        then_draw=timed(lambda: None),
        filter=timed(lambda: tab.fill("#min-score", "0.2")),
        zoom=timed(lambda: tab.evaluate("view.zoom(1.2)")),
        search=timed(lambda: tab.fill("#search", "12")),
    )
    tab.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pages = {"10,000 facts": files(folder, 10_000), "FewRel": folder / "fewrel.html"}
        files(folder, 100_000)
        records = list(hfre.data.read_records(data_folder() / "fewrel" / "val_wiki.json"))
        for record in records:
            record.triples[0].score = 0.5
        hfre.Graph.from_records(records).save(pages["FewRel"])
        if CHROMIUM:
            with chromium() as browser:
                for name, path in pages.items():
                    page(browser, name, path)
