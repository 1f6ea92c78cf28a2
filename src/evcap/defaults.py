"""Defaults that the command line shows, in a module that costs nothing to import."""

# With scores that are true chances, F1 is highest at a threshold of half that F1, which is about 0.9.
STRICTNESS = 0.45
