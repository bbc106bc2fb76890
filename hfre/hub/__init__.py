"""Model cards and upload."""
