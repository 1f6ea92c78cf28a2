"""A local image captioner that learns your names for things from a few photos."""
