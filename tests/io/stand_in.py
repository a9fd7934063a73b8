"""A local server in place of the sites that demos download from."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def stand_in(files):
    """Serves `files` by path, with the Hub's headers. Its `faults` spoil the next bodies, and
    `asked` holds the headers of every request for one. While it `hangs` it answers nothing."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            if self.is_served():
                self.begin(200, files[self.path])

        def is_served(self):
            if server.hangs:
                server.is_hanging.set()
                server.let_go.wait()
            if self.path not in files:
                self.send_error(server.refusal)
            return self.path in files

        def do_GET(self):
            server.asked.append(self.headers)
            if not self.is_served():
                return
            fault = server.faults.pop(0) if server.faults else None
            if fault == "busy":
                self.send_error(503)
                return
            start = int(self.headers.get("Range", "bytes=0-")[len("bytes=") : -1])
            body = b"<html>Sign in</html>" if fault == "portal" else files[self.path][start:]
            body = body[::-1] if fault == "garbled" else body
            self.begin(206 if start else 200, body)
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

        def begin(self, status, body):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", "a" * 40)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.faults, server.refusal, server.hangs = [], [], 404, False
        server.files = files
        server.is_hanging, server.let_go = threading.Event(), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.let_go.set()
        server.shutdown()
