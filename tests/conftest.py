import signal
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the user's own memory or cache."""
    monkeypatch.setenv("EVCAP_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("EVCAP_MEMORY", raising=False)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data that lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data in ../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    import tiny

    root = tmp_path_factory.mktemp("models")
    tiny.make_all(root)
    return root


@pytest.fixture(scope="session")
def tiny_graphs(tmp_path_factory):
    return tmp_path_factory.mktemp("graphs")


@pytest.fixture
def model(tiny_models, tiny_graphs, home, monkeypatch):
    """A tiny untrained SmolVLM, for `--model`. Its exported graphs are shared by all tests."""
    monkeypatch.setenv("EVCAP_MODELS", str(tiny_models))
    (home / "cache").mkdir(parents=True, exist_ok=True)
    (home / "cache" / "graphs").symlink_to(tiny_graphs)
    return str(tiny_models / "smolvlm")


@pytest.fixture
def captioner(model):
    """On the tiny model and PyTorch, with the (empty) memory of this test's home."""
    from evcap import Captioner

    return Captioner.load(model, runtime="torch")


@pytest.fixture
def evcap(monkeypatch, capsys):
    """Runs the command line in this process, and gives its exit status, stdout and stderr."""
    from evcap.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["evcap", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_works():
    """A test run that was started in the background inherits an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
