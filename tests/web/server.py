"""A web server on the loopback interface, whose answers a test sets."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        answer = self.server.pages.get(self.path.partition("?")[0], (404, {}, b""))
        with suppress(ConnectionError):
            if answer := answer(self) if callable(answer) else answer:
                status, headers, body = answer
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.requests = {}, []

    def serve(self, path, body=b"", kind="text/html; charset=utf-8", status=200, **headers):
        """`body` is text, bytes, or a function of the request that gives (status, headers, bytes)."""
        headers = {"Content-Type": kind, **{name.replace("_", "-"): value for name, value in headers.items()}}
        data = body.encode() if isinstance(body, str) else body
        self.pages[path] = body if callable(body) else (status, headers, data)
        return self.url + path

    def serve_json(self, path, value):
        return self.serve(path, json.dumps(value), "application/json")

    @property
    def paths(self):
        return [request.path for request in self.requests]


@contextmanager
def running(tls=None):
    with Site() as site:
        if tls:
            site.socket = tls.wrap_socket(site.socket, server_side=True)
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()
