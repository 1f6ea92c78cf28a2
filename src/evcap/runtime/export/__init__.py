"""Exporting a model's parts as graphs. It runs as a process of its own, to keep PyTorch out of the caller."""
