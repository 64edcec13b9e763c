"""What the real servers that tests start have in common."""

import contextlib
import socket
import tempfile
from pathlib import Path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextlib.contextmanager
def running(kind):
    """Start a server of this class in a folder of its own, and stop it afterwards."""
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix=f"assay-{kind.__name__.lower()}-") as folder:
        server = kind(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()
