"""The `datasets` builder for distantly labelled corpora."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import datasets
from datasets.builder import Key
from datasets.exceptions import DatasetGenerationError
from datasets.fingerprint import Hasher

from hfre.data.io.arrow import FEATURES, arrow_tables, file_digest
from hfre.data.io.downloads import is_named
from hfre.data.io.reading import is_path, read_records
from hfre.data.io.text import existing_file
from hfre.errors import InputError
from hfre.files import PathLike


class Nyt10Builder(datasets.ArrowBasedBuilder):
    """Records from NYT-10 and its kin, in Lin's, OpenNRE's or Zeng's format. Memory-mapped, or streamed.

    Args:
        data_files: A path, several paths, or either of those for each split. By default NYT-10 is downloaded.
        labels: A label map, which names numbered relations.
        format: A name from `hfre.data.FORMATS`. By default the content tells.
        **options: As for any `datasets` builder, such as `cache_dir`.
    """

    VERSION = datasets.Version("1.0.0")

    def __init__(
        self, data_files: Any = None, labels: PathLike | None = None, format: str | None = None, **options: Any
    ) -> None:
        data_files = data_files or {"train": "nyt10:train", "test": "nyt10:test"}
        by_split = data_files if isinstance(data_files, Mapping) else {"train": data_files}
        self.files = {str(split): [files] if is_path(files) else list(files) for split, files in by_split.items()}
        self.labels, self.format = labels, format
        super().__init__(dataset_name="hfre_nyt10", hash=self._digest(), **options)

    def _digest(self) -> str:
        """Of all that decides the rows, the readers' code included. Without it the cache outlives an edit."""
        sources = [file for files in self.files.values() for file in files]
        paths = [existing_file(file) for file in (*sources, self.labels) if file and not is_named(file)]
        beside = [
            path.with_name(name) for path in paths for name in ("dict.txt", f"{path.stem}.txt", f"{path.stem}.ann")
        ]
        code = sorted(Path(__file__).parents[1].rglob("*.py"))
        files = dict.fromkeys((*paths, *filter(Path.is_file, beside), *code))
        return Hasher.hash([repr(self.files), self.format, list(map(file_digest, files))])

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(description="Sentences labelled from a table of facts.", features=FEATURES)

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(split, {"files": files}) for split, files in self.files.items()]

    def _generate_tables(self, files: list[PathLike]) -> Iterator[tuple[Key, Any]]:
        for shard, file in enumerate(files):
            for index, table in enumerate(arrow_tables(read_records(file, format=self.format, labels=self.labels))):
                yield Key(shard, index), table

    def download_and_prepare(self, *arguments: Any, **options: Any) -> None:
        if self._digest() != self.hash:
            raise InputError("The files have changed since this builder was made. Make a new one.")
        try:
            super().download_and_prepare(*arguments, **options)
        except DatasetGenerationError as error:  # its message hides the file and the line
            if isinstance(error.__cause__, InputError):
                raise error.__cause__ from None
            raise
