"""Which relations are for training, development and testing."""

import json

from hfre.errors import InputError
from hfre.files import expanded

PARTS = ("train", "dev", "test")


def read_splits(spec: str) -> dict[str, list[str]]:
    """`FILE:NAME` names one split in a JSON file of the form {NAME: {"train": [...], "dev": [...], "test": [...]}}."""
    path, _, name = str(spec).rpartition(":")
    if not expanded(path).is_file():
        raise InputError(f"--splits takes FILE:NAME, such as splits.json:relate, and {spec!r} names no file.")
    try:
        splits = json.loads(expanded(path).read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}.") from error
    names = list(splits) if isinstance(splits, dict) else []
    if name not in names:
        raise InputError(f"{path} has no split named {name!r}. It has: {', '.join(names) or 'none'}.")
    split = splits[name]
    if not (isinstance(split, dict) and all(isinstance(split.get(part), list) for part in PARTS)):
        raise InputError(f"{path}: the split {name!r} needs a list of relations under each of {', '.join(PARTS)}.")
    parts = {part: list(dict.fromkeys(map(str, split[part]))) for part in PARTS}
    everything = [relation for part in PARTS for relation in parts[part]]
    if repeated := [relation for relation in everything if everything.count(relation) > 1]:
        raise InputError(f"{path}: {repeated[0]} is in two parts of {name!r}. Keep each relation in one.")
    return parts
