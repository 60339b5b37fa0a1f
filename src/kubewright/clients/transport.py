"""HTTPS connections that follow the same proxy and CA settings as the AWS clients."""

from __future__ import annotations

import os
import socket
import ssl
from urllib.parse import unquote, urlsplit

import urllib3
from botocore.utils import get_environ_proxies
from urllib3.connection import HTTPSConnection

_CONNECT_SECONDS = 3
_THROUGH_PROXY_SECONDS = 10
_HANDSHAKE_SECONDS = 30
_READ_SECONDS = 70


class _Connection(HTTPSConnection):
    def _new_conn(self) -> socket.socket:
        # A server that took the connection is reachable, however busy it may be.
        connected = super()._new_conn()
        connected.settimeout(_HANDSHAKE_SECONDS)
        return connected


class _Pool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _Connection


def proxy_for(url: str) -> str | None:
    """By `HTTPS_PROXY` and `NO_PROXY`."""
    proxy: str | None = get_environ_proxies(url).get(urlsplit(url).scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def connections(url: str, ca_bundle: str | None, authority: str | None = None) -> urllib3.PoolManager:
    """Trusts the bundle, and `authority` (PEM) or else the system's authorities. It retries nothing."""
    trust = _trust(ca_bundle, authority)
    proxy = proxy_for(url)
    if proxy is None:
        timeout = urllib3.Timeout(connect=_CONNECT_SECONDS, read=_READ_SECONDS)
        direct = urllib3.PoolManager(ssl_context=trust, timeout=timeout, retries=False, maxsize=16)
        direct.pool_classes_by_scheme = {"http": urllib3.HTTPConnectionPool, "https": _Pool}
        return direct
    parts = urlsplit(proxy)
    login = f"{unquote(parts.username)}:{unquote(parts.password or '')}" if parts.username else None
    return urllib3.ProxyManager(
        parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(),
        proxy_headers=urllib3.make_headers(proxy_basic_auth=login),
        proxy_ssl_context=_trust(ca_bundle, None) if parts.scheme == "https" else None,
        ssl_context=trust,
        timeout=urllib3.Timeout(connect=_THROUGH_PROXY_SECONDS, read=_READ_SECONDS),
        retries=False,
        maxsize=16,
    )


def _trust(ca_bundle: str | None, authority: str | None) -> ssl.SSLContext:
    # Not create_default_context: from Python 3.13 its strict mode refuses older clusters' authorities.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if authority:
        context.load_verify_locations(cadata=authority)
    else:
        context.load_default_certs()
    if ca_bundle and os.path.isdir(ca_bundle):
        context.load_verify_locations(capath=ca_bundle)
    elif ca_bundle:
        context.load_verify_locations(cafile=ca_bundle)
    return context
