"""Writing that is whole or absent, and never replaces the user's work unasked."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hfre.errors import InputError

PathLike = str | os.PathLike[str]

CONFIG = "config.json"
"""The file that makes a folder a checkpoint."""
_SCRATCH = ".partial-"  # a killed process leaves such a folder behind


def expanded(path: PathLike) -> Path:
    """With a leading `~` as the home folder: no shell sees a path in Python, in a config file or in `--out=~/x`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises at a name such as ~draft.txt)


def require_writable(path: PathLike, overwrite: bool, is_folder: bool = False) -> None:
    """Raise if `path` cannot be written, or holds something that the user did not ask to replace."""
    path = expanded(path)
    if path.is_file() and is_folder:
        raise InputError(f"{path} is a file. Name a folder to write.")
    if path.is_dir() and not is_folder:
        raise InputError(f"{path} is a folder. Name a file to write.")
    inside = path if is_folder else path.parent
    nearest = next((folder for folder in (inside, *inside.parents) if folder.exists()), inside)
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"Cannot write {path}: {nearest} is not a folder that you may write in. Choose another path.")
    taken = any(not entry.name.startswith(_SCRATCH) for entry in path.iterdir()) if path.is_dir() else path.is_file()
    if taken and not overwrite:
        raise InputError(f"{path} already exists. Choose another path, or pass --overwrite (overwrite=True).")


def require_suffix(path: PathLike, suffixes: Collection[str]) -> None:
    if Path(path).suffix.lower() not in suffixes:
        raise InputError(f"{path}: the suffix picks the format. End the name with {', '.join(suffixes)}.")


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Refuse to go on while another process is inside this block for `path`."""
    lock = FileLock(path.with_name(f"{_SCRATCH}{path.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is still writing {path}. Let it finish, or stop it.") from None
    try:
        yield
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)


def clear_scratch(folder: Path) -> None:
    """Remove what a killed process was writing in `folder`. No other may be at work there."""
    for entry in folder.glob(f"{_SCRATCH}*"):
        shutil.rmtree(entry, ignore_errors=True)


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """A temporary folder on the same file system as `folder`, so that a rename out of it is atomic."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=folder) as name:
        yield Path(name)


@contextmanager
def whole_file(path: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yield a path to write to. It becomes `path` only if the block ends without an error."""
    path = expanded(path)
    require_writable(path, overwrite)
    with _scratch(path.parent) as scratch:
        yield scratch / path.name
        (scratch / path.name).replace(path)


@contextmanager
def whole_folder(path: PathLike, overwrite: bool = False, obsolete: Collection[str] = ()) -> Iterator[Path]:
    """Yield a folder to fill. Its entries move into `path` only if the block ends without an error.

    The `obsolete` entries of `path` then go, and others stay. A checkpoint's config leaves first and arrives last,
    so that a kill among the moves leaves no mix of two checkpoints that passes for one.
    """
    path = expanded(path)
    require_writable(path, overwrite, is_folder=True)
    with _scratch(path) as new, _scratch(path) as old:
        yield new
        names = sorted((entry.name for entry in new.iterdir()), key=CONFIG.__eq__)
        leaving = [name for name in dict.fromkeys([*reversed(names), *obsolete]) if os.path.lexists(path / name)]
        _move_all([(path / name, old / name) for name in leaving] + [(new / name, path / name) for name in names])


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Each source to its target, in order. After an error or Ctrl-C, all are back where they were."""
    try:
        for source, target in moves:
            source.replace(target)
    except BaseException:
        for source, target in reversed(moves):
            if os.path.lexists(target) and not os.path.lexists(source):
                target.replace(source)
        raise
