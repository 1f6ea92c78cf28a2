"""Expected failures. Each message is one line: the file, the cause and the remedy."""

import importlib
from types import ModuleType


class EvcapError(Exception):
    """Something that the user can put right. The command line prints it and exits with 1."""


class UsageError(EvcapError):
    """A wrong call. The command line prints it and exits with 2."""


class PhotoError(EvcapError):
    """One photo cannot be read. A run over many photos reports it and goes on."""


def require(module: str, extra: str) -> ModuleType:
    """Import a module that one of our extras provides, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise EvcapError(
            f"this needs the package {error.name}: run `pip install '.[{extra}]'` in the evcap checkout"
        ) from error
