"""A photo server on loopback that can also misbehave as the web does.

`/photo/N.jpg` is a JPEG that is `N + 16` pixels wide. The other routes are named in `_Handler.do_GET`.
"""

import contextlib
import io
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image


def jpeg(number=0):
    picture = io.BytesIO()
    Image.radial_gradient("L").resize((number + 16, 64)).convert("RGB").save(picture, "JPEG")
    return picture.getvalue()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests[self.path] += 1
        self.server.headers.append(self.headers)
        _, route, *rest = self.path.split("/")
        onward = "/" + "/".join(rest)
        if self.path in self.server.broken:
            route = "dead"
        with contextlib.suppress(ConnectionError):
            match route:
                case "photo":
                    self.reply(200, jpeg(int(rest[0].split(".")[0])))
                case "redirect":
                    self.reply(302, Location=onward)
                case "to":  # /to/SCHEME/HOST/PATH
                    self.reply(302, Location=f"{rest[0]}://{'/'.join(rest[1:])}")
                case "loop":
                    self.reply(302, Location=self.path)
                case "flaky":
                    self.reply(*((503, b"") if self.server.requests[self.path] == 1 else (200, jpeg())))
                case "together":  # answers only when four requests are open at once
                    self.server.meeting.wait(5)
                    self.reply(200, jpeg())
                case "html":
                    self.reply(200, b"\n<!doctype html><p>This photo is no longer available.")
                case "empty":
                    self.reply(200)
                case "half":
                    self.reply(200, jpeg(400)[:1200])
                case "silent":
                    self.server.closing.wait(5)
                case "drip" | "endless":
                    self.send_response(200)
                    self.end_headers()
                    while not self.server.closing.is_set():
                        self.wfile.write(b"x" if route == "drip" else bytes(65536))
                        time.sleep(0.02 if route == "drip" else 0)
                case _:
                    self.reply(404)

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class PhotoServer(ThreadingHTTPServer):
    """Use it in a `with`. `requests` counts by path, and the paths in `broken` answer 404."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.headers, self.broken = Counter(), [], set()
        self.closing, self.meeting = threading.Event(), threading.Barrier(4)

    def url(self, path):
        return f"http://127.0.0.1:{self.server_port}{path}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
