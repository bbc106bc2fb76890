import json
import os
import socket
import subprocess
import sys

import pytest
from huggingface_hub import constants

import hfre
from hfre.hub import upload_folder
from hfre.models import load_model
from tests.hub.server import TOKEN, Hub
from tests.tiny import corpus

PULL = """
import json, sys
from transformers import AutoModel, pipeline

assert "hfre" not in sys.modules
seen = {}
for name, trust in [("factor-graph", True), ("fewshot", None), ("bag", False)]:  # the first one's shim imports hfre
    model = AutoModel.from_pretrained(f"me/{name}", trust_remote_code=trust)
    total = sum(weight.double().sum().item() for weight in model.state_dict().values())
    seen[name] = [type(model).__module__, total, model.tokenizer and len(model.tokenizer)]
seen["triples"] = pipeline("triple-extraction", model="me/extractor")("Ravi sued Brio .", threshold=0.0, top_k=2)
import hfre
try:
    hfre.Extractor.from_pretrained("me/extracter")
except hfre.InputError as error:
    seen["mistyped"] = str(error)
print(json.dumps(seen))
"""


@pytest.fixture
def hub(monkeypatch):
    """A loopback Hub. Looking up any other host fails the test, before a request can go there."""
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        return look_up(host, *arguments, **options) if host == "127.0.0.1" else pytest.fail(f"reached for {host}")

    with Hub() as server:
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
        monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", constants.DEFAULT_ETAG_TIMEOUT)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        yield server
        server.shutdown()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_push_then_pull_in_a_new_process(hub, checkpoints, tmp_path):
    expected = {}
    for name in ("factor-graph", "fewshot", "bag"):
        model = load_model(checkpoints[name], "cpu")
        assert model.push_to_hub(f"me/{name}") == f"{hub.url}/me/{name}"
        total = sum(weight.double().sum().item() for weight in model.state_dict().values())
        expected[name] = [type(model).__module__, total, model.tokenizer and len(model.tokenizer)]
    extractor = hfre.Extractor.from_pretrained(checkpoints["extractor"])
    extractor.push_to_hub("me/extractor")
    expected["triples"] = extractor.extract(["Ravi sued Brio ."], threshold=0.0, top_k=2)[0].to_dict()["triples"]
    assert all(repository.private for repository in hub.repositories.values())
    assert max(map(len, hub.parts.values())) > 1  # the weights went in parts

    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path), "HF_TOKEN": TOKEN, "HF_HUB_DISABLE_XET": "1"}
    done = subprocess.run([sys.executable, "-c", PULL], env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-3000:]
    seen = json.loads(done.stdout)
    assert "no such repository" in seen.pop("mistyped")
    assert seen == expected


def test_push_sends_the_checkpoint_and_nothing_else(hub, copy_of, run):
    folder = copy_of("extractor")
    checkpoint = contents(folder)
    (folder / "logs").mkdir()
    for name in ("resume.state", "logs/config.json", "train.jsonl", ".env"):
        (folder / name).write_text("private")
    code, out, err = run("push", folder, "rules")
    assert (code, out) == (0, f"{hub.url}/me/rules\n")
    assert "example sentences" in err
    assert "resume.state" in err
    files = dict(hub.repositories["me/rules"].files)
    assert b'from_pretrained("me/rules")' in files.pop("README.md")
    del checkpoint["README.md"]
    assert files == checkpoint


def test_examples_beside_a_plain_model_stay_at_home(hub, copy_of):
    folder = copy_of("fewshot")
    (folder / "examples.jsonl").write_text("private")
    upload_folder(folder, "me/model")
    assert "examples.jsonl" not in hub.repositories["me/model"].files


def test_nothing_becomes_public_unasked(hub, checkpoints, run):
    assert run("push", checkpoints["fewshot"], "me/open", "--public")[0] == 0
    assert not hub.repositories["me/open"].private
    code, _, err = run("push", checkpoints["extractor"], "me/open")
    assert (code, "--public" in err) == (2, True)
    assert "examples.jsonl" not in hub.repositories["me/open"].files
    assert "anyone can read them" in run("push", checkpoints["extractor"], "me/open", "--public")[2]


def test_a_new_upload_removes_the_last_ones_examples(hub, checkpoints):
    upload_folder(checkpoints["extractor"], "me/model")
    hub.repositories["me/model"].files["figure.png"] = b"theirs"
    upload_folder(checkpoints["factor-graph"], "me/model")
    assert hub.repositories["me/model"].files.keys() == {*contents(checkpoints["factor-graph"]), "figure.png"}


def test_a_card_written_on_the_hub_is_kept(hub, checkpoints):
    upload_folder(checkpoints["bag"], "me/model")
    upload_folder(checkpoints["pcnn"], "me/model")
    files = hub.repositories["me/model"].files
    assert b"`pcnn`" in files["README.md"]
    files["README.md"] = b"My own card."
    upload_folder(checkpoints["bag"], "me/model")
    assert files["README.md"] == b"My own card."


def test_training_pushes_its_result(hub, tmp_path):
    hfre.train_factor_graph(corpus(), out=tmp_path, epochs=1, push_to_hub="me/trained")
    assert hub.repositories["me/trained"].files["model.safetensors"] == (tmp_path / "model.safetensors").read_bytes()


def test_a_failed_upload_changes_nothing_on_either_side(hub, copy_of, run):
    folder = copy_of("bag")
    before, hub.refuses_parts = contents(folder), True
    code, _, err = run("push", folder, "me/model")
    assert (code, "The upload to me/model failed" in err) == (2, True)
    assert contents(folder) == before
    assert hub.repositories["me/model"].files == {}


def test_a_wrong_token_name_or_folder_gets_a_remedy(hub, checkpoints, tiny_encoder, tmp_path):
    with pytest.raises(hfre.InputError, match="hf auth login"):
        upload_folder(checkpoints["bag"], "me/model", token="expired")
    with pytest.raises(hfre.InputError, match="me/my model"):
        upload_folder(checkpoints["bag"], "me/my model")
    for folder in (tmp_path / "absent", tiny_encoder):
        with pytest.raises(hfre.InputError, match="not a saved model"):
            upload_folder(folder, "me/model")
    assert not hub.repositories
