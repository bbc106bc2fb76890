"""Labelling text from a table of facts."""
