"""Records grouped by pair of entities, for distant supervision."""
