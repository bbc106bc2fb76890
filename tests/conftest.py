import os
from pathlib import Path

import pytest

# Set before huggingface_hub is imported. Only the tests that HFRE_DOWNLOADS=1 switches on may download a model.
os.environ.setdefault("HF_HUB_OFFLINE", "0" if os.environ.get("HFRE_DOWNLOADS") else "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # tiny models gain nothing from threads


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a one-layer random BERT."""
    from tests.tiny import save_tiny_encoder

    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public corpora that HFRE_DATA names."""
    if "HFRE_DATA" not in os.environ:
        pytest.skip("set HFRE_DATA to run the tests on real corpora")
    return Path(os.environ["HFRE_DATA"])


@pytest.fixture
def run(capsys):
    """Run an `hfre` command in this process. Returns its exit code, standard output and standard error."""
    from hfre.cli import main

    def run(*arguments):
        capsys.readouterr()
        try:
            main([str(argument) for argument in arguments])
            code = 0
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["HFRE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def trained_span(tiny_encoder, tmp_path_factory):
    """The folder of a tiny `span` model that has learnt the made-up corpus."""
    import hfre
    from tests.tiny import corpus

    folder = tmp_path_factory.mktemp("span")
    options = {"steps": 150, "rounds": 1, "ways": 5, "shots": 2, "learning_rate": 3e-3, "precision": "fp32"}
    hfre.train_fewshot(corpus(60), dev=corpus(seed=1), encoder=tiny_encoder, out=folder, **options)
    return folder


@pytest.fixture
def four_threads():
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(before)


@pytest.fixture
def deterministic():
    """A GPU's usual kernels add in any order. A CPU must repeat a run without this mode."""
    import torch

    torch.use_deterministic_algorithms(torch.cuda.is_available())
    yield
    torch.use_deterministic_algorithms(False)
