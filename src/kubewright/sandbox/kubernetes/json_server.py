"""A small JSON server on loopback, for webhooks and the OIDC issuer."""

from __future__ import annotations

import json
import socket
import ssl
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from typing import Any

from kubewright.sandbox.core import Json
from kubewright.sandbox.kubernetes.listener import Listener

Answer = Callable[[str, Json], "Json | None"]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Any

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.answer(self.path.partition("?")[0], json.loads(body or "{}"))
        text = json.dumps(reply or {"message": "Not found"}).encode()
        self.send_response(404 if reply is None else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        pass


class JsonServer(Listener):
    """`answer(path, body)` gives the reply, or None for a 404."""

    def __init__(self, answer: Answer, tls: ssl.SSLContext | None = None) -> None:
        self.answer, self._tls = answer, tls
        super().__init__(self._speak)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def _speak(self, connection: socket.socket) -> None:
        server: Any = self
        with self._tls.wrap_socket(connection, server_side=True) if self._tls else connection as channel:
            _Handler(channel, ("127.0.0.1", 0), server)
