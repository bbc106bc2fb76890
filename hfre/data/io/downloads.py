"""Public corpora by name, such as `fewrel:val_wiki`, downloaded once from their authors."""

import hashlib
import http.client
import logging
import os
import shutil
import urllib.request
from pathlib import Path

from hfre.errors import InputError
from hfre.files import expanded, whole_file

log = logging.getLogger(__name__)

# Each address gives way to a mirror named in its variable.
_FEWREL = "HFRE_FEWREL_URL", "https://raw.githubusercontent.com/thunlp/FewRel/master/data"
_OPENNRE = "HFRE_OPENNRE_URL", "https://thunlp.oss-cn-qingdao.aliyuncs.com/opennre/benchmark"
_CORPORA = {
    "fewrel": (_FEWREL, "{part}.json", ("train_wiki", "val_wiki", "val_nyt", "val_pubmed", "val_semeval")),
    "nyt10": (_OPENNRE, "nyt10/nyt10_{part}.txt", ("train", "test")),
    "nyt10m": (_OPENNRE, "nyt10m/nyt10m_{part}.txt", ("train", "val", "test")),
    "wiki20m": (_OPENNRE, "wiki20m/wiki20m_{part}.txt", ("train", "val", "test")),
}
_TIMEOUT = 60  # seconds of silence


def cache_folder() -> Path:
    from huggingface_hub.constants import HF_HOME

    return expanded(os.environ.get("HFRE_CACHE") or Path(HF_HOME, "hfre"))


def is_named(source: object) -> bool:
    """Whether this names a public corpus. A file of the same name comes first."""
    return str(source).partition(":")[0] in _CORPORA and not Path(str(source)).exists()


def download(name: str) -> Path:
    """The cached file of `corpus:part`. A corpus alone means its training part."""
    corpus, _, part = name.partition(":")
    (variable, address), pattern, parts = _CORPORA[corpus]
    if part and part not in parts:
        raise InputError(f"{corpus} has no part {part!r}. Choose from {', '.join(f'{corpus}:{p}' for p in parts)}.")
    file = pattern.format(part=part or parts[0])
    url = f"{os.environ.get(variable, address).rstrip('/')}/{file}"
    path = cache_folder() / "downloads" / hashlib.sha256(url.encode()).hexdigest()[:16] / Path(file).name
    if not path.is_file():
        log.info(f"Downloading {url}")
        try:
            _fetch(url, path)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise InputError(
                f"Could not download {name} from {url} ({error}). Try again, pass the path of a copy, "
                f"or set {variable} to a mirror."
            ) from None
    return path


def _fetch(url: str, path: Path) -> None:
    with urllib.request.urlopen(url, timeout=_TIMEOUT) as response, whole_file(path, overwrite=True) as partial:
        with partial.open("wb") as stream:
            shutil.copyfileobj(response, stream)
        if getattr(response, "length", None):
            raise OSError("the transfer was cut short")
        if response.headers.get_content_type() == "text/html":
            raise OSError("the answer was a web page")
