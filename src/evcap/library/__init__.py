"""A folder of photos: walking it, and writing its captions."""
