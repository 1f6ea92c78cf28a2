import socket
from dataclasses import replace

import pytest
from loopback import PhotoServer, jpeg

from evcap import download as module
from evcap.download import Limits, download, is_public
from evcap.errors import PhotoError

QUICK = Limits(pause_seconds=0)


@pytest.fixture
def server():
    with PhotoServer() as server:
        yield server


@pytest.fixture
def names(monkeypatch):
    """A resolver that knows only the names that a test gives it, with 127.0.0.1 counted as public."""
    known, real = {"127.0.0.1": ["127.0.0.1"]}, socket.getaddrinfo

    def resolve(host, port, *_, **__):
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        addresses = known[host] if host == "127.0.0.1" else known.pop(host)  # each name answers once
        return [real(a, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)[0] for a in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(module, "is_public", lambda address: address == "127.0.0.1")
    return known


def test_follows_redirects(server):
    assert download(server.url("/redirect/redirect/photo/3.jpg"), allow_private=True) == jpeg(3)


def test_tries_a_passing_failure_again(server):
    assert download(server.url("/flaky"), allow_private=True, limits=QUICK) == jpeg()
    assert server.requests["/flaky"] == 2


@pytest.mark.parametrize(
    ("path", "limits", "cause", "requests"),
    [
        ("/dead", {}, "404 Not Found", 1),
        ("/html", {}, "web page", 1),
        ("/empty", {}, "empty", 1),
        ("/loop", {}, "more than 5 redirects", 6),
        ("/to/ftp/127.0.0.1/a.jpg", {}, "only http and https", 1),
        ("/silent", {"silence_seconds": 0.2}, "no answer within", 3),
        ("/drip", {"total_seconds": 0.2}, "not complete after", 1),
        ("/endless", {"megabytes": 1}, "limit of 1 MB", 1),
    ],
)
def test_a_bad_reply_is_one_error_with_its_cause(server, path, limits, cause, requests):
    with pytest.raises(PhotoError, match=cause) as error:
        download(server.url(path), allow_private=True, limits=replace(QUICK, **limits))
    assert str(error.value).startswith(server.url(path))
    assert server.requests[path] == requests


@pytest.mark.parametrize("url", ["file:///a.jpg", "http://", "a.jpg", "http://a:port/", "http://a\n/"])
def test_a_malformed_url_is_an_error(url, names):
    with pytest.raises(PhotoError, match=r"only http|not a valid URL"):
        download(url, allow_private=False, limits=QUICK)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
def test_a_private_address_gets_no_request(server, host):
    with pytest.raises(PhotoError, match="--allow-private"):
        download(f"http://{host}:{server.server_port}/photo/1.jpg", allow_private=False)
    assert not server.requests


def test_a_redirect_is_checked_too(server, monkeypatch):
    verdicts = iter([True, False])
    monkeypatch.setattr(module, "is_public", lambda _: next(verdicts))
    with pytest.raises(PhotoError, match="private address"):
        download(server.url("/redirect/photo/1.jpg"), allow_private=False)
    assert list(server.requests) == ["/redirect/photo/1.jpg"]


def test_connects_to_the_address_that_was_checked(server, names):
    names["photos.test"] = ["127.0.0.1"]
    host = f"photos.test:{server.server_port}"
    assert download(f"http://{host}/photo/1.jpg", allow_private=False, limits=QUICK) == jpeg(1)
    assert server.headers[0]["Host"] == host


def test_an_unknown_host_is_named_as_the_cause(names):
    with pytest.raises(PhotoError, match="name is not known"):
        download("http://photos.test/1.jpg", allow_private=False)


def test_uses_the_proxy_of_the_environment(server, names, monkeypatch):
    names["photos.test"] = ["127.0.0.1"]
    monkeypatch.setenv("http_proxy", server.url(""))
    monkeypatch.setenv("no_proxy", "elsewhere.test")
    with pytest.raises(PhotoError, match="404"):
        download("http://photos.test/1.jpg", allow_private=False)
    assert list(server.requests) == ["http://photos.test/1.jpg"]


def test_classifies_addresses():
    private = ["127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1"]
    private += ["224.0.0.1", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "::10.1.2.3"]
    private += ["::ffff:10.1.2.3", "64:ff9b::10.1.2.3", "2002:a01:203::"]
    public = ["93.184.215.14", "2600:1::1", "::ffff:93.184.215.14", "64:ff9b::93.184.215.14"]
    assert [address for address in private + public if is_public(address)] == public
