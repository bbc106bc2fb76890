"""Layers and device handling. They know tensors and encoders, and nothing of records."""
