"""METEOR 1.5 and SPICE, which exist only as the Java programs that pycocoevalcap carries."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from evcap.errors import EvcapError, require
from evcap.metrics.corpus import Corpus


def meteor(corpus: Corpus) -> float:
    scorer = _wrapper("meteor").Meteor()
    try:
        return float(scorer.compute_score(*_sentences(corpus))[0])
    except (OSError, ValueError) as error:
        scorer.lock.release()  # the wrapper keeps it after a failure, and would wait for it for ever
        raise EvcapError("its Java program stopped: it needs Java 8 or later and 2 GB of memory") from error


def spice(corpus: Corpus) -> float:
    wrapper = _wrapper("spice")
    # Without this check the wrapper would start a 400 MB download unasked.
    if not any(Path(str(wrapper.__file__)).parent.glob("lib/stanford-corenlp-3.6.0-models.jar")):
        raise EvcapError(
            "its CoreNLP models are missing: run `python -m pycocoevalcap.spice.get_stanford_models`"
        )
    try:
        with _children_print_to_stderr():
            return float(wrapper.Spice().compute_score(*_sentences(corpus))[0])
    except subprocess.CalledProcessError as error:
        raise EvcapError("its Java program stopped: it needs Java 8 to 15 and 8 GB of memory") from error


def _wrapper(name: str) -> ModuleType:
    module = require(f"pycocoevalcap.{name}.{name}", "meteor")
    if shutil.which("java") is None:
        raise EvcapError("there is no `java` on the PATH: install a Java runtime")
    return module


def _sentences(corpus: Corpus) -> tuple[dict[int, list[str]], dict[int, list[str]]]:
    references = [[" ".join(tokens) for tokens in group] for group in corpus.references]
    return dict(enumerate(references)), dict(enumerate([" ".join(tokens)] for tokens in corpus.candidates))


@contextmanager
def _children_print_to_stderr() -> Iterator[None]:
    """SPICE prints its timings on stdout, where they would spoil `--json`."""
    sys.stdout.flush()
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)
