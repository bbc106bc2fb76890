"""Triples of unseen relations, from a few examples of each."""
