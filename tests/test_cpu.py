import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.nn import functional

from hfre.nn.cpu import LeanKernels, side_by_side

CPU = torch.device("cpu")


def in_a_new_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def test_two_items_run_at_once_on_half_the_threads_and_come_back_in_order(four_threads):
    both = threading.Barrier(2, timeout=30)

    def work(item):
        both.wait()
        return item, torch.get_num_threads()

    assert list(side_by_side(work, range(10), CPU)) == [(item, 2) for item in range(10)]
    assert torch.get_num_threads() == in_a_new_thread(torch.get_num_threads) == 4


def test_an_error_reaches_the_caller_and_the_threads_are_given_back(four_threads):
    with pytest.raises(ZeroDivisionError):
        list(side_by_side(lambda item: 1 / (item - 3), range(10), CPU))
    assert torch.get_num_threads() == in_a_new_thread(torch.get_num_threads) == 4


def test_a_caller_on_another_thread_leaves_the_count_alone(four_threads):
    counts = in_a_new_thread(lambda: set(side_by_side(lambda _: torch.get_num_threads(), range(10), CPU)))
    assert counts == {4}


def test_a_softmax_in_fp32_keeps_its_type_and_its_values():
    scores = torch.randn(3, 40, generator=torch.Generator().manual_seed(0)).bfloat16()
    with LeanKernels():
        plain, asked = functional.softmax(scores, dim=-1), functional.softmax(scores, -1, dtype=torch.float64)
    assert torch.equal(plain, scores.float().softmax(-1).bfloat16())
    assert torch.equal(asked, scores.double().softmax(-1))


@pytest.mark.parametrize("approximate", ["none", "tanh"])
def test_a_gelu_keeps_its_values_and_its_layout(approximate):
    states = torch.randn(3, 5, 40, generator=torch.Generator().manual_seed(0))
    with LeanKernels():
        found = functional.gelu(states, approximate=approximate)
    torch.testing.assert_close(found, functional.gelu(states, approximate=approximate), check_stride=True)
