import pytest

from evcap.server import admission, app

TOKEN = "sixteen-letters!"


def test_foreign_hosts_and_origins_are_refused(serve, echo):
    client = serve(echo)
    port = client.base_url.port
    for headers, status in [
        ({"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}, 200),
        ({"Host": f"[::1]:{port}"}, 200),
        ({"Host": f"photos.example:{port}", "Origin": f"http://photos.example:{port}"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Origin": "https://photos.example"}, 403),
        ({"Origin": f"http://127.0.0.1:{port + 1}"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        assert client.post("/api/caption", files={"file": b"x"}, headers=headers).status_code == status, (
            headers
        )
    assert len(echo.batches) == 2


def test_with_a_token_every_route_but_health_needs_it(serve, echo):
    client = serve(echo, token=TOKEN, local=False)
    paths = client.get("/openapi.json").json()["paths"]
    open_routes = [
        path
        for path, methods in paths.items()
        for method in methods
        if client.request(method, path, headers={"Authorization": "Bearer é".encode()}).status_code != 401
    ]
    assert open_routes == ["/health"]
    assert "/api/teach" in paths
    assert client.get("/api/info", headers={"Authorization": f"Bearer {TOKEN}", "Host": "nas"}).is_success


@pytest.mark.parametrize("declared", [True, False])
def test_a_body_past_the_limit_is_refused(serve, echo, monkeypatch, declared):
    for module in (admission, app):
        monkeypatch.setattr(module, "MAX_BODY", 10**6)
    client = serve(echo)
    request = client.build_request("POST", "/api/caption", files={"file": bytes(2 * 10**6)})
    body, headers = request.read(), {"Content-Type": request.headers["content-type"]}
    reply = client.post("/api/caption", content=body if declared else iter([body]), headers=headers)
    assert reply.status_code == 413
    assert not echo.batches
