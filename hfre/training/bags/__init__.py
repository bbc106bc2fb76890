"""Training bag models, with the two recipes that repair labels."""
