"""Scores, in numpy."""
