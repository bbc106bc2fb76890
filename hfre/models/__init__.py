"""The three model families. None imports another."""
