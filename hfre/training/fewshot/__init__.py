"""Training few-shot models."""
