"""Neural models that learn from bags of distantly labelled sentences."""
