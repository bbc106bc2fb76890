"""Extraction from a user's examples."""
