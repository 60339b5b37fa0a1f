"""A port on loopback that costs nothing while nobody calls."""

from __future__ import annotations

import socket
import threading
from collections.abc import Callable
from contextlib import suppress


def hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


class Listener:
    """Hands each connection to `serve`, in a thread of its own, and closes it afterwards."""

    def __init__(self, serve: Callable[[socket.socket], object]) -> None:
        self._serve = serve
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=128)
        self._connections: set[socket.socket] = set()
        self.port: int = self._socket.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._run, args=self._socket.accept()[:1], daemon=True).start()

    def _run(self, connection: socket.socket) -> None:
        self._connections.add(connection)
        with connection, suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._serve(connection)
        self._connections.discard(connection)

    def drop_connections(self) -> None:
        for connection in list(self._connections):
            hang_up(connection)

    def close(self) -> None:
        hang_up(self._socket)
        self._socket.close()
        self.drop_connections()


def relay(client: socket.socket, port: int) -> None:
    """Pass bytes both ways between a client and another port on loopback, until either hangs up."""

    def pump(source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
        hang_up(target)

    with socket.create_connection(("127.0.0.1", port)) as server:
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        back = threading.Thread(target=pump, args=(server, client), daemon=True)
        back.start()
        pump(client, server)
        back.join()
