"""An HTTP request and a reply, with nothing of the transport."""

from __future__ import annotations

from typing import NamedTuple


class Request(NamedTuple):
    method: str
    path: str
    query: str
    headers: dict[str, str]
    """With names in lower case."""
    body: bytes


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes
