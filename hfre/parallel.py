"""Sharing work among the processes that `accelerate launch` starts. With one process, all of it is a plain loop."""

import atexit
import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from tqdm.auto import tqdm

if TYPE_CHECKING:
    from accelerate import PartialState

Item = TypeVar("Item")
Result = TypeVar("Result")


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def is_main_process() -> bool:
    """Whether this is the process that prints and writes."""
    return int(os.environ.get("RANK", 0)) == 0


def has_gpu() -> bool:
    """Whether there is a CUDA device, and `accelerate launch --cpu` has not ruled it out."""
    import torch
    from accelerate.utils import parse_flag_from_env

    return torch.cuda.is_available() and not parse_flag_from_env("ACCELERATE_USE_CPU")


def join_processes() -> "PartialState":
    """Join the other processes, if this one has not yet."""
    import torch
    from accelerate import PartialState

    joined = torch.distributed.is_initialized()
    state = PartialState(cpu=not has_gpu())
    if not joined and state.device.type == "cpu":  # gloo's threads can abort a Python that ends before they do
        atexit.register(state.destroy_process_group)
    return state


def progress_bar(description: str | None, total: int | None = None, unit: str = "it") -> tqdm:
    """A bar on standard error, shown by the main process, on a terminal, for work that takes over a second."""
    hidden = description is None or not is_main_process()
    return tqdm(desc=description, total=total, unit=unit, delay=1, leave=False, disable=hidden or None)


def shared_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    description: str | None = None,
    own_map: Callable[..., Iterable[Result]] = map,
) -> list[Result]:
    """`[function(item) for item in items]`, each item computed by one process and the whole list returned to all.

    Every process must call it with the same items. Results travel between processes, so keep them off the GPU.
    `own_map` goes through one process's share.
    """
    count, rank = process_count(), int(os.environ.get("RANK", 0))
    mine = range(rank, len(items), count)
    results = {}
    with progress_bar(description, len(mine)) as bar:
        for index, result in zip(mine, own_map(function, [items[index] for index in mine]), strict=True):
            results[index] = result
            bar.update()
    if count > 1:
        from accelerate.utils import gather_object

        join_processes()
        results = dict(gather_object(list(results.items())))
    return [results[index] for index in range(len(items))]
