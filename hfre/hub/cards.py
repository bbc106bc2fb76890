"""The model card that every save writes."""

from pathlib import Path

PLACEHOLDER = '"path/to/this/folder"'


def write_card(folder: Path, destination: Path | None = None) -> None:
    """Describe the checkpoint in `folder`, from its files alone."""


def naming_repository(card: str, repo_id: str) -> str:
    """The card with its usage snippet loading from the Hub."""
    return card.replace(PLACEHOLDER, f'"{repo_id}"')
