from pathlib import Path

from hfre.hub import upload_folder


def push(folder: Path, repo: str, *, public: bool = False, message: str | None = None) -> None:
    """Upload a saved model or extractor to the Hub, and print its address. Log in first with `hf auth login`.

    Parameters
    ----------
    folder
        A checkpoint. Other files in it, such as logs and the state of a stopped run, are not uploaded.
    repo
        The repository, as owner/name. It is created if need be.
    public
        Let anyone read it. An extractor holds your example sentences.
    message
        The commit's message.
    """
    print(upload_folder(folder, repo, private=not public, commit_message=message))
