"""`paidonce serve`, as a step of a case."""
import contextlib

from rig import children, ended, free_port, is_running, listening, same, wait_until


@contextlib.contextmanager
def serving(shop, *flags, health=200):
    """Yields the process once it answers. At the end, SIGTERM must make it exit 0 and leave nothing behind."""
    shop.port = free_port()
    shop.env["TMPDIR"] = str(shop.dir)
    server = shop.spawn(shop.build / "paidonce", "serve", "--listen", f"127.0.0.1:{shop.port}", *flags)
    wait_until(lambda: server.poll() is not None or listening(shop.port), "the port")
    same((server.poll(), shop.request("health", method="GET")[0]), (None, health), "the exit status of serve, and its health")
    yield server
    started = children(server.pid) if server.poll() is None else ()
    server.terminate()
    ended(server)
    same((any(map(is_running, started)), listening(shop.port), list(shop.dir.glob("paidonce-serve.*"))), (False, False, []), "what is left")
