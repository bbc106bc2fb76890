"""Turn the phrases into labelled sentences.

FewRel's relations can mostly be told from the kinds of entity alone. Here many relations share the same kinds, so
only the wording tells them apart. Names come from FewRel's training relations, or are made of syllables.
"""

import random
import re
from pathlib import Path
from typing import NamedTuple

from hfre import Mention, Record, Triple

LISTS = {
    "drug": """
        aspirin ibuprofen metformin warfarin insulin penicillin codeine lithium prednisone heparin tamoxifen
        Zoloft Lipitor amoxicillin digoxin morphine valproic_acid vitamin_D cisplatin beta_blockers
    """,
    "illness": """
        asthma diabetes migraine nausea fever hypertension pneumonia anaemia insomnia arthritis malaria
        kidney_failure lung_cancer Parkinson's_disease chest_pain liver_damage dizziness epilepsy skin_rash
        gout
    """,
    "thing": """
        the_kettle the_turbine the_bicycle the_lamp the_engine the_telescope the_valve the_chair the_loom
        the_steam_pump the_violin the_water_heater the_gearbox the_statue the_roof the_compass
        the_printing_press
    """,
    "material": """
        steel oak copper marble glass rubber clay bronze nylon concrete sulphuric_acid salt_water aluminium
    """,
    "animal": """
        the_otter the_heron the_lynx the_trout the_barn_owl the_grey_wolf the_vole the_gecko the_hare the_pike
    """,
}
MONTHS = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]
SYLLABLES = [
    "ba",
    "bel",
    "cor",
    "da",
    "del",
    "el",
    "fen",
    "ga",
    "hal",
    "is",
    "jo",
    "ka",
    "lo",
    "mar",
    "mi",
    "na",
    "nor",
    "o",
    "pra",
    "qui",
    "ra",
    "ren",
    "sa",
    "sol",
    "ta",
    "tri",
    "u",
    "va",
    "vin",
    "zo",
]
NAME_SOURCES = {
    "person": [("P26", "head"), ("P40", "tail")],
    "firm": [("P355", "head"), ("P355", "tail"), ("P750", "tail")],
    "place": [("P551", "tail"), ("P931", "tail")],
    "region": [("P131", "tail"), ("P17", "tail")],
    "work": [("P58", "head"), ("P750", "head")],
}
OPENINGS = [
    "In {year}, ",
    "On {date}, ",
    "Last week ",
    "According to {person}, ",
    "As {firm} reported, ",
    "Records show that ",
    "{person} said on Tuesday that ",
    "Years later, ",
    "It emerged that ",
    "After a long delay, ",
    "Officials in {place} confirmed that ",
    "Meanwhile, ",
    "Unlike {same}, ",
    "To the surprise of {person}, ",
    "As expected, ",
]
ENDINGS = [
    " in {year}",
    " last spring",
    ", {person} said",
    ", according to {firm}",
    ", a report from {place} says",
    " at the time",
    ", the records show",
    ", which few had expected",
    " before the war",
    ", {person} told reporters in {place}",
    " this year",
]
ASIDES = [
    "was in the news again",
    "declined to comment",
    "is mentioned in the report",
    "drew much attention",
    "came up twice",
    "was not named at first",
    "impressed {person}",
    "is little known in {place}",
]
DENIALS = [
    "It is not true that ",
    "There is no evidence that ",
    "Nobody believes that ",
    "It was falsely claimed that ",
]


class Relation(NamedTuple):
    name: str
    head: str
    tail: str
    forward: list[str]
    backward: list[str]
    nouns: list[str]


def read_relations():
    lines = Path(__file__).with_name("phrases.txt").read_text(encoding="utf-8").splitlines()
    rows = [[cell.strip() for cell in line.split("|")] for line in lines if not line.startswith("#")]
    return [Relation(*row[:3], *(cell.split("; ") if cell else [] for cell in row[3:])) for row in rows]


class Writer:
    def __init__(self, fewrel, seed=0):
        self.rng, self.relations = random.Random(seed), read_relations()
        triples = [triple for record in fewrel for triple in record.triples]
        self.names = {
            kind: [getattr(t, role).text for relation, role in sources for t in triples if t.relation == relation]
            for kind, sources in NAME_SOURCES.items()
        }

    def coin(self):
        return "".join(self.rng.choices(SYLLABLES, k=self.rng.randint(2, 3))).capitalize()

    def name(self, kind):
        rng, coin = self.rng, self.coin()
        if kind in self.names and rng.random() < 0.6:
            return rng.choice(self.names[kind])
        if kind in LISTS:
            return rng.choice(LISTS[kind].split()).replace("_", " ")
        year, day, month = rng.randint(1850, 2030), rng.randint(1, 28), rng.choice(MONTHS)
        forms = {
            "person": [coin, f"{coin} {self.coin()}", f"{coin} {self.coin()[0]}. {self.coin()}"],
            "firm": [coin, coin, coin[:3].upper(), f"{coin} {rng.choice(['Inc.', 'Corp.', 'Group', 'Labs', 'Bank'])}"],
            "school": [
                f"{coin} College",
                f"the University of {coin}",
                f"{coin} Academy",
            ],
            "place": [coin, coin, f"Port {coin}"],
            "region": [coin, f"{coin} County"],
            "work": [coin, f"The Last {coin}"],
            "product": [coin, f"{coin} {day}", f"{coin}DB", coin.lower()],
            "protein": [f"{coin[:3].upper()}{day}", f"{coin[:2].upper()}-{day}", f"p{day}", f"{coin.lower()}in"],
            "date": [f"{day} {month} {year}", f"{month} {day}, {year}", f"{month} {day}"],
            "year": [str(year)],
            "money": [f"${day} million", f"€{year:,}", f"{day}.{year % 10} billion dollars", f"£{day * 15}"],
            "number": [f"{year * day:,}", str(day * 30)],
            "age": [str(day + 20 + year % 40)],
        }
        return rng.choice(forms[kind])

    def clause(self, relation):
        """A clause with numbered slots, the kind of each slot, and the (head slot, relation, tail slot) it states."""
        rng, kinds, facts = self.rng, [relation.head, relation.tail], [(0, relation.name, 1)]
        if relation.nouns and rng.random() < 0.3:
            noun, aside = rng.choice(relation.nouns), rng.choice(ASIDES)
            forms = [
                f"<0> is the {noun} of <1>",
                f"<0>, the {noun} of <1>, {aside}",
                f"<1>'s {noun}, <0>, {aside}",
                f"<1> {noun} <0> {aside}",
                f"the {noun} of <1> is <0>",
            ]
            return rng.choice(forms), kinds, facts
        backward = bool(relation.backward) and rng.random() < 0.35
        subject, other = (1, 0) if backward else (0, 1)
        phrase = f"{rng.choice(relation.backward if backward else relation.forward)} <{other}>"
        which = "who" if kinds[subject] == "person" else "which"
        form = rng.random()
        if form < 0.5:
            return f"<{subject}> {phrase}", kinds, facts
        if form < 0.65:
            return f"<{subject}>, {which} {phrase}, {rng.choice(ASIDES)}", kinds, facts
        # A second fact about the subject, or about the other entity.
        shared = subject if form < 0.9 else other
        if not (choices := [second for second in self.relations if second.head == kinds[shared]]):
            return f"<{subject}> {phrase}", kinds, facts
        second = rng.choice(choices)
        more = f"{rng.choice(second.forward)} <2>"
        forms = [
            f"<{subject}> {phrase} and {more}",
            f"<{subject}> {more} and {phrase}",
            f"<{subject}>, {which} {more}, {phrase}",
        ]
        chained = f"<{subject}> {phrase}, {'who' if kinds[other] == 'person' else 'which'} {more}"
        return (
            rng.choice(forms) if shared == subject else chained,
            [*kinds, second.tail],
            [*facts, (shared, second.name, 2)],
        )

    def record(self, frame, kinds, facts):
        """Fill a frame's slots and its bystanders with names."""
        frame = re.sub(r"\{(\w+)\}", lambda kind: self.name(kinds[0] if kind[1] == "same" else kind[1]), frame)
        text, mentions = "", {}
        for position, part in enumerate(re.split(r"<(\d)>", frame)):
            words = self.name(kinds[int(part)]) if position % 2 else part
            if position % 2:
                article = len("the ") * words.startswith("the ")
                mentions[int(part)] = (len(text) + article, len(text) + len(words))
            text += words
        text = text[0].upper() + text[1:] + "." * (not text.endswith("."))
        found = {slot: Mention(text[start:end], start, end) for slot, (start, end) in mentions.items()}
        return Record(text, [Triple(found[head], name, found[tail]) for head, name, tail in facts], complete=not facts)

    def statement(self, relation):
        clause, kinds, facts = self.clause(relation)
        opening, ending = (self.rng.choice(parts) if self.rng.random() < 0.35 else "" for parts in (OPENINGS, ENDINGS))
        return self.record(opening + clause + ending, kinds, facts)

    def denial(self, relation):
        phrase = self.rng.choice(relation.forward)
        verb, _, rest = phrase.partition(" ")
        negated = f"{verb} {self.rng.choice(['not', 'never'])} {rest}" if verb in ("is", "was") else f"never {phrase}"
        frame = f"<0> {negated} <1>" if self.rng.random() < 0.7 else f"{self.rng.choice(DENIALS)}<0> {phrase} <1>"
        return self.record(frame, [relation.head, relation.tail], [])

    def corpus(self, per_relation):
        records = [self.statement(relation) for relation in self.relations for _ in range(per_relation)]
        return records + [self.denial(relation) for relation in self.relations for _ in range(per_relation // 5)]
