"""Small HTTP servers on loopback, which stand in for handlers, providers and what sits before a responder."""
import contextlib
import json
import ssl
import subprocess
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Call:
    method: str
    target: str
    headers: object
    body: bytes
    at: float

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


def certificate(folder):
    """A self-signed one for 127.0.0.1, with its key in the same file."""
    path = folder / "certificate.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=peer",
                    "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", path, "-out", path], check=True, capture_output=True)
    return path


@contextlib.contextmanager
def peer(answer, tls=None):
    """`answer` takes a Call and returns a status, or (status, body), or (status, body, headers). The server has .url and .calls."""
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            call = Call(self.command, self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0)), time.monotonic())
            server.calls.append(call)
            given = answer(call)
            given = given if isinstance(given, tuple) else (given,)
            status, body, headers = given + (None, b"", {})[len(given):]
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            with contextlib.suppress(OSError):
                self.send_response_only(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.calls, server.url = [], f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
