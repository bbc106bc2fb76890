"""Layers and device handling. They know tensors, and nothing of records or tokenizers."""
