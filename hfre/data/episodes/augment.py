"""Variations that make one-triple training sentences more like real text.

In each record here, the first triple is the one that the record serves as an example of.
"""

import random

from hfre.records import Mention, Record, Triple

_JOINTS = [", and ", ", while ", "; ", ", but ", " and ", ", though ", ", whereas ", " - ", ": ", " "]

# Model-written ways for two names to meet without being related.
_MEETINGS = """
{} and {} both came up in the discussion.
The report mentions {} on one page and {} on another.
{} has nothing to do with {}.
Nobody asked about {}, or about {}.
She wrote one essay on {} and a second on {}.
Besides {}, the list includes {}.
{} was in the news on Monday, and {} on Friday.
People often confuse {} with {}.
The quiz had a question on {} and another on {}.
Unlike {}, {} drew little attention.
He had heard of {} but never of {}.
{} is better known than {}.
After a talk about {}, the class turned to {}.
There is no known link between {} and {}.
{} was compared with {} in a recent article.
We searched for {} and found {} instead.
A photo of {} hung next to a poster of {}.
Neither {} nor {} was mentioned again.
{} saw an advert for {}.
{} drove by a sign for {} that morning.
{} declined to comment on {}.
{} was asked a question about {}.
{} read a short story about {} over lunch.
{} could not remember the name {}.
{} made a joke about {}.
{} stood near the {} entrance for a while.
{} glanced at a leaflet from {}.
{} once dreamed about {}.
{} strolled by the {} building.
{} was surprised by the news from {}.
While {} slept, rain fell on {}.
{} misspelled {} twice.
""".strip().splitlines()


def _rewrite(record: Record, start: int, end: int, text: str) -> Record:
    """`record` with `text` for the characters from `start` to `end`. A mention of just those takes the new text."""
    shift = len(text) - (end - start)

    def moved(mention: Mention) -> Mention:
        if mention.span == (start, end):
            return Mention(text, start, end + shift)
        return mention if mention.end <= start else Mention(mention.text, mention.start + shift, mention.end + shift)

    triples = [Triple(moved(triple.head), triple.relation, moved(triple.tail)) for triple in record.triples or ()]
    return Record(record.text[:start] + text + record.text[end:], triples)


def _stands_alone(record: Record, mention: Mention) -> bool:
    others = [other for other in record.mentions if other.span != mention.span]
    return all(other.end <= mention.start or mention.end <= other.start for other in others)


def rename(record: Record, role: str, name: str) -> Record:
    """Put another name in the first triple's `role`, so that the model cannot lean on having seen the pair."""
    mention = getattr(record.triples[0], role)  # type: ignore[index]
    return _rewrite(record, mention.start, mention.end, name) if _stands_alone(record, mention) else record


def enlist(record: Record, role: str, names: list[str]) -> Record:
    """Turn the first triple's `role` into a list that goes on with `names`, each in a triple of its own."""
    mention = getattr(record.triples[0], role)  # type: ignore[index]
    if not _stands_alone(record, mention):
        return record
    added, members = "", []
    for number, name in enumerate(names, 1):
        added += " and " if number == len(names) else ", "
        members.append(Mention(name, mention.end + len(added), mention.end + len(added) + len(name)))
        added += name
    longer = _rewrite(record, mention.end, mention.end, added)
    triples = longer.triples or []
    sharing = [triple for triple in triples if getattr(triple, role).span == mention.span]
    for triple in sharing:
        for member in members:
            head, tail = (member, triple.tail) if role == "head" else (triple.head, member)
            triples.append(Triple(head, triple.relation, tail))
    return longer


def join(record: Record, other: Record, rng: random.Random) -> Record:
    """One sentence with the triples of both, in either order."""
    left, right = rng.sample([record, other], 2)
    opening = left.text[: max(len(left.text.rstrip(" .")), *(mention.end for mention in left.mentions), 0)]
    moved = _rewrite(right, 0, 0, opening + rng.choice(_JOINTS))
    parts = (left, moved) if left is record else (moved, left)
    return Record(moved.text, [triple for part in parts for triple in part.triples or ()])


def bury(record: Record, other: Record, rng: random.Random) -> Record:
    """Put a run of words that says nothing before the sentence, as in text whose sentence ends were lost."""
    words = [word for word in other.text.split() if word.islower()] or ["and"]
    run = rng.sample(words, rng.randint(1, len(words))) * 40
    return _rewrite(record, 0, 0, " ".join(run[: rng.randint(5, 40)]) + " ")


def mere_meeting(triple: Triple, rng: random.Random) -> Record:
    """The triple's two names in a sentence that relates them in no way."""
    names = [triple.head.text, triple.tail.text]
    return Record(rng.choice(_MEETINGS).format(*(names if rng.random() < 0.7 else names[::-1])), [], complete=True)
