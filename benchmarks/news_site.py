"""Pages on the loopback interface, listed as Hacker News lists stories."""

import json
import tempfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def news_site(pages):
    """Serves these HTML pages, and gives the arguments with which `digest` reads them."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=scratch)) as server,
    ):
        folder, url = Path(scratch), f"http://127.0.0.1:{server.server_port}"
        (folder / "item").mkdir()
        (folder / "topstories.json").write_text(json.dumps(list(range(len(pages)))))
        for number, page in enumerate(pages):
            (folder / f"{number}.html").write_bytes(page)
            (folder / f"item/{number}.json").write_text(
                json.dumps({"id": number, "url": f"{url}/{number}.html"})
            )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {"hn_api": url, "allow_private_hosts": True}
        server.shutdown()
