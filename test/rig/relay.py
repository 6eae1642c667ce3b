"""A TCP port on loopback that leads to PostgreSQL's socket, and can cut a connection in place of passing on an answer."""
import contextlib
import select
import socket
import threading


class Relay:
    def __init__(self, path, cuts=lambda answer: False):
        self.path, self.cuts = str(path), cuts
        self.bytes_sent = 0  # to PostgreSQL
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._pass_on, args=(self.listener.accept()[0],), daemon=True).start()

    def _pass_on(self, client):
        with client, socket.socket(socket.AF_UNIX) as server, contextlib.suppress(OSError):
            server.connect(self.path)
            while True:
                for end in select.select([client, server], [], [])[0]:
                    data = end.recv(65536)
                    if not data or (end is server and self.cuts(data)):
                        return
                    self.bytes_sent += len(data) if end is client else 0
                    (client if end is server else server).sendall(data)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
