"""Ways to get more inference out of a CPU."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import current_thread, main_thread
from typing import Any, TypeVar

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST_ITEMS = 6  # with fewer, the wait for an odd last item costs more than is gained


def side_by_side(function: Callable[[Item], Result], items: Sequence[Item], device: torch.device) -> Iterator[Result]:
    """`map(function, items)`. A CPU takes two items at once, each on half of torch's threads.

    Small operations share cores badly, and Python keeps all but one waiting. Autocast and `no_grad` belong to a
    thread, so `function` must enter them itself.
    """
    threads = torch.get_num_threads()
    # A server's threads already work side by side, and would undo each other's changes to torch's count.
    if device.type != "cpu" or threads % 2 or len(items) < _FEWEST_ITEMS or current_thread() is not main_thread():
        yield from map(function, items)
        return
    try:
        with ThreadPoolExecutor(2, initializer=torch.set_num_threads, initargs=(threads // 2,)) as pool:
            yield from pool.map(function, items)
    finally:
        torch.set_num_threads(threads)


class LeanKernels(TorchFunctionMode):
    """Within it, two of an encoder's functions avoid a costly CPU kernel.

    A softmax is worked out in fp32: at a sentence's length, it takes five times as long in bf16. A GELU in fp32 goes
    round oneDNN, whose kernel for each new shape splits up the free memory, so that the process keeps growing.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is functional.softmax and kwargs.get("dtype") is None:
            return func(args[0].float(), *args[1:], **kwargs).to(args[0].dtype)
        if func is functional.gelu and args[0].is_cpu and args[0].dtype == torch.float32:
            return func(args[0].mT, *args[1:], **kwargs).mT  # oneDNN takes only contiguous tensors
        return func(*args, **kwargs)
