"""Reading, writing and arranging records."""
