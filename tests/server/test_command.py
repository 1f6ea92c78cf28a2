import socket
import sys

import pytest
from fastapi.testclient import TestClient
from pictures import save
from server.uploads import encoded

from evcap.server import listening


@pytest.fixture
def started(monkeypatch):
    """Clients of the apps that the command would have run."""
    clients = []
    monkeypatch.setattr(listening, "run", lambda app, _: clients.append(TestClient(app, "http://localhost")))
    return clients


def test_serve_creates_its_memory_and_prints_its_address(evcap, model, started, tmp_path):
    ran = evcap("serve", "--port", 0, "--model", model, "--runtime", "torch", "--memory", tmp_path / "new.db")
    assert (ran.status, ran.out) == (0, "")
    assert "Open http://127.0.0.1:" in ran.err
    assert evcap("memory", "list", "--json", "--memory", tmp_path / "new.db").out == "[]\n"
    assert started[0].get("/api/info").json()["model"] == "smolvlm"


def test_a_nic_model_captions_and_does_not_teach(evcap, model, started, tmp_path):
    for number in range(8):
        save(tmp_path / "data" / f"{number}.png", seed=number).with_suffix(".txt").write_text("A red square.")
    nic = tmp_path / "nic"
    trained = evcap(
        "train",
        "--model",
        "nic",
        "--set",
        "width=32",
        "--epochs",
        1,
        "--data",
        tmp_path / "data",
        "--out",
        nic,
    )
    assert trained.status == 0, trained.err
    assert evcap("serve", "--port", 0, "--model", nic, "--runtime", "torch").status == 0
    (client,), files = started, {"file": encoded()}
    assert client.post("/api/caption", files=files).json()["names"] == []
    assert client.get("/api/info").json()["teaches"] is False
    assert "NIC" in client.post("/api/teach", data={"name": "Rex"}, files=files).json()["error"]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "nas.example"])
@pytest.mark.parametrize("token", [[], ["--token", ""], ["--token", "short"]])
def test_beyond_loopback_nothing_is_bound_without_a_token(evcap, monkeypatch, host, token):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("bound"))
    ran = evcap("serve", "--host", host, *token)
    assert ran.status == 2
    assert "token" in ran.err


def test_beyond_loopback_the_token_is_enforced(evcap, model, started, monkeypatch):
    create_server = socket.create_server
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: create_server(("127.0.0.1", 0)))
    monkeypatch.setenv("EVCAP_TOKEN", "sixteen-letters!")
    assert evcap("serve", "--host", "0.0.0.0", "--model", model, "--runtime", "torch").status == 0
    assert started[0].get("/api/memory").status_code == 401
    assert started[0].get("/api/memory", headers={"Authorization": "Bearer sixteen-letters!"}).json() == []


def test_a_taken_port_and_a_missing_extra_are_one_line(evcap, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = evcap("serve", "--port", taken.getsockname()[1])
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    for ran, words in ((busy, "choose another"), (evcap("serve"), ".[serve]")):
        assert (ran.status, ran.err.count("\n")) == (1, 1)
        assert words in ran.err
