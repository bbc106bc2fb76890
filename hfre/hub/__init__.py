"""Model cards and upload."""

from hfre.hub.cards import write_card
from hfre.hub.upload import upload_folder

__all__ = ["upload_folder", "write_card"]
