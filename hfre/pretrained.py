"""Loading from a folder or a Hub name: with no remote code, and one clear error for each way in which it fails."""

import difflib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import errors
from safetensors import SafetensorError

from hfre.errors import InputError
from hfre.files import CONFIG, expanded

# transformers would fetch compiled kernels from the Hub: on a GPU by itself, and anywhere if a config names one.
USUAL_ATTENTION = {"attn_implementation": None, "_attn_implementation": None}
NO_REMOTE_CODE = {"trust_remote_code": False, "use_kernels": False} | USUAL_ATTENTION
NO_CONFIG = f"has no {CONFIG}. Name a folder that a model was saved to, or finish its run with --resume."


@contextmanager
def loading(name: str | os.PathLike[str], kind: str = "model") -> Iterator[str]:
    """Wrap the `from_pretrained` calls for `name`, and yield it as they take it.

    `kind` says what the user meant it to be, such as "encoder".
    """
    name = str(expanded(name) if str(name).startswith("~") else name)  # a Hub name is no path, and keeps its slash
    if Path(name).is_file():
        raise InputError(f"Cannot load the {kind} {name}: it is a file. Name the folder that holds {CONFIG}.")
    try:
        yield name
    except InputError:
        raise
    except Exception as error:  # damaged files raise anything from KeyError to a bare Exception
        raise InputError(f"Cannot load the {kind} {name}: {_reason(Path(name), error)}") from error


def _reason(path: Path, error: BaseException) -> str:
    def caused_by(*kinds: type[Exception], link: BaseException | None = error) -> bool:
        return link is not None and (isinstance(link, kinds) or caused_by(*kinds, link=link.__cause__))

    if caused_by(SafetensorError):
        return f"its weights are cut short or damaged ({error}). Copy or download it again."
    if path.is_dir() and not (path / CONFIG).exists():
        return f"the folder {NO_CONFIG}"
    if caused_by(errors.GatedRepoError):
        return "the repository is gated. Ask for access on its Hub page, then run `hf auth login`."
    if caused_by(errors.HFValidationError):
        return f"there is no such folder, and a Hub name looks like owner/name.{_suggestion(path)}"
    if caused_by(errors.RepositoryNotFoundError):
        return (
            "there is no such folder, and no such repository on the Hub. "
            f"Check the spelling; for a private repository, run `hf auth login`.{_suggestion(path)}"
        )
    if caused_by(errors.LocalEntryNotFoundError):
        return (
            "there is no such folder, it is not in the cache, and the Hub is out of reach or refused. Check the "
            "spelling, the connection and HF_HUB_OFFLINE, or copy the model here and name its folder."
            + _suggestion(path)
        )
    summary = str(error).strip().partition("\n")[0]
    return summary if isinstance(error, OSError) else f"{type(error).__name__}: {summary}"


def _suggestion(path: Path) -> str:
    neighbours = [config.parent.name for config in path.parent.glob(f"*/{CONFIG}")]
    closest = difflib.get_close_matches(path.name, neighbours, n=1)
    return f" Did you mean {path.parent / closest[0]}?" if closest else ""
