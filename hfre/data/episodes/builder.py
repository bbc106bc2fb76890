"""The `datasets` builder for few-shot episodes."""

from collections.abc import Iterator
from typing import Any

import datasets
from datasets.fingerprint import Hasher

from hfre.data.episodes.pool import Pool
from hfre.data.episodes.splits import read_splits
from hfre.data.io.arrow import load_dataset
from hfre.data.io.reading import Source
from hfre.records import Record


class FewShotEpisodeBuilder(datasets.GeneratorBasedBuilder):
    """Seeded N-way K-shot episodes, in which no text is both support and query.

    A sentence is stored once, in `sentences()`, and episodes hold row numbers of that dataset: `support[r]` are the
    examples of `relations[r]`, and `labels[q]` is the place in `relations` of the relation of `query[q]`.

    Args:
        data_files: Labelled data, as `hfre.load_dataset` takes it. By default FewRel is downloaded.
        ways: Relations in an episode.
        shots: Examples of each.
        queries: Queries of each.
        episodes: Episodes in each split.
        splits: FILE:NAME, a split of the relations, which gives `train`, `dev` and `test`. Otherwise all is `train`.
        **options: As for any `datasets` builder, such as `cache_dir`.
    """

    VERSION = datasets.Version("1.0.0")

    def __init__(
        self,
        data_files: Source = ("fewrel:train_wiki", "fewrel:val_wiki"),
        *,
        ways: int = 5,
        shots: int = 5,
        queries: int = 1,
        episodes: int = 1000,
        seed: int = 0,
        splits: str | None = None,
        **options: Any,
    ) -> None:
        pool = Pool.read(data_files)
        self.examples = pool.examples
        row_of = {id(triple): row for row, (_, triple) in enumerate(pool.examples)}
        parts = (
            {"train": pool} if splits is None else {name: pool.keep(kept) for name, kept in read_splits(splits).items()}
        )
        self.rows = {
            name: [
                {
                    "relations": episode.relations,
                    "support": [[row_of[id(part.examples[at].triple)] for at in rows] for rows in episode.support],
                    "query": [row_of[id(part.examples[at].triple)] for at in episode.queries],
                    "labels": [episode.relations.index(part.examples[at].triple.relation) for at in episode.queries],
                }
                for episode in part.episodes(episodes, ways, shots, queries, seed=seed)
            ]
            for name, part in parts.items()
        }
        # The cache is keyed by the rows themselves, so it cannot outlive an edit of the data.
        super().__init__(dataset_name="hfre_episodes", hash=Hasher.hash(repr(self.rows)), **options)

    def sentences(self) -> datasets.Dataset:
        """One record for each labelled triple."""
        return load_dataset([Record(record.text, [triple], record.id) for record, triple in self.examples])

    def _info(self) -> datasets.DatasetInfo:
        numbers = datasets.List(datasets.Value("int32"))
        names = datasets.List(datasets.Value("string"))
        features = {"relations": names, "support": datasets.List(numbers), "query": numbers, "labels": numbers}
        return datasets.DatasetInfo(description="Few-shot episodes.", features=datasets.Features(features))

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(name, {"split": name}) for name in self.rows]

    def _generate_examples(self, split: str) -> Iterator[tuple[int, dict[str, Any]]]:
        yield from enumerate(self.rows[split])
