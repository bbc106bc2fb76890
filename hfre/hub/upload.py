"""Sending a checkpoint folder to the Hub."""

import logging
import tempfile
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, errors

from hfre.errors import InputError
from hfre.files import CONFIG, PathLike, expanded
from hfre.hub.cards import is_generated, naming_repository
from hfre.hub.checkpoint import CARD, EXAMPLES, EXTRACTOR, PATTERNS, SHIM
from hfre.parallel import is_main_process

log = logging.getLogger(__name__)


def upload_folder(
    folder: PathLike,
    repo_id: str,
    *,
    private: bool = True,
    token: str | bool | None = None,
    commit_message: str | None = None,
    commit_description: str | None = None,
    revision: str | None = None,
    create_pr: bool = False,
) -> str:
    """Upload a saved model or extractor as one commit, and return the repository's address. `folder` is only read.

    Nothing becomes public unless `private` is False: a repository that is public already is refused without it.
    """
    folder = expanded(folder)
    files = _checkpoint_files(folder)
    api = HfApi(token=token)
    try:
        repository = api.create_repo(repo_id, private=private is not False, exist_ok=True)
        repo_id = repository.repo_id
        if revision is not None and not revision.startswith("refs/pr/"):
            api.create_branch(repo_id, branch=revision, exist_ok=True)
        remote = api.model_info(repo_id, revision=revision)
        _announce(repo_id, remote.private, private, files)
        present = {sibling.rfilename for sibling in remote.siblings or ()}
        if CARD in files:
            files[CARD] = card = naming_repository((folder / CARD).read_text("utf-8"), repo_id).encode()
            if CARD in present and is_generated(card) and not is_generated(_remote_card(api, repo_id, revision)):
                log.warning("Keeping the %s of %s, which hfre did not write.", CARD, repo_id)
                del files[CARD]
        # An earlier upload's examples or shards would be loaded with the new weights.
        stale = sorted(name for name in present - files.keys() - {CARD, "LICENSE"} if _belongs(name))
        api.create_commit(
            repo_id,
            [*(CommitOperationAdd(*file) for file in files.items()), *map(CommitOperationDelete, stale)],
            commit_message=commit_message or "Upload with hfre",
            commit_description=commit_description,
            revision=revision,
            create_pr=create_pr,
        )
    except InputError:
        raise
    except Exception as error:  # the client raises its own errors, its HTTP library's, and bare built-in ones
        raise InputError(f"The upload to {repo_id} failed: {_reason(error)} Nothing local has changed.") from error
    return str(repository)


def upload_saved(save: Callable[[str], None], repo_id: str, **options: Any) -> str | None:
    """Upload what `save` writes to a folder. Of several processes, only the first does, and gets the address."""
    if not is_main_process():
        return None
    with tempfile.TemporaryDirectory() as folder:
        save(folder)
        return upload_folder(folder, repo_id, **options)


def _remote_card(api: HfApi, repo_id: str, revision: str | None) -> bytes:
    with tempfile.TemporaryDirectory() as cache:
        return Path(api.hf_hub_download(repo_id, CARD, revision=revision, cache_dir=cache)).read_bytes()


def _belongs(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in PATTERNS)


def _checkpoint_files(folder: Path) -> dict[str, Path | bytes]:
    if not all(any(folder.glob(pattern)) for pattern in (CONFIG, SHIM, "model*.safetensors")):
        raise InputError(f"{folder} is not a saved model of hfre's, with {CONFIG}, {SHIM} and model.safetensors.")
    names = sorted(entry.name for entry in folder.iterdir())
    kept = [name for name in names if _belongs(name) and (name != EXAMPLES or EXTRACTOR in names)]
    if others := [name for name in names if name not in kept]:
        log.warning("Not uploading what is no part of the checkpoint: %s.", ", ".join(others))
    return {name: folder / name for name in kept}


def _announce(repo_id: str, is_private: bool | None, asked_private: bool, files: dict[str, Path | bytes]) -> None:
    if not is_private and asked_private is not False:
        raise InputError(f"{repo_id} is public. To upload to it, pass --public (private=False); or choose a new name.")
    if is_private and asked_private is False:
        log.warning("%s exists and is private. It stays so until you change that in its settings.", repo_id)
    if EXAMPLES in files:
        readers = "those with access to the private repository" if is_private else "anyone"
        log.warning("The upload holds your example sentences (%s): %s can read them.", EXAMPLES, readers)


def _reason(error: Exception) -> str:
    status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
    if isinstance(error, errors.LocalTokenNotFoundError) or status in (401, 403):
        return "the Hub refused. Run `hf auth login` with a token that may write there."
    return " ".join(str(error).split()).rstrip(".") + "."
