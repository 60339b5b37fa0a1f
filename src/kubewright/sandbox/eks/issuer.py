"""Each cluster's OIDC issuer, over HTTPS on loopback, and IAM's name for its provider."""

from __future__ import annotations

import ssl
from urllib.parse import urlsplit

from kubewright.sandbox.core import Context, Host, Json, Service, operation
from kubewright.sandbox.eks.base import Eks
from kubewright.sandbox.eks.state import Cluster
from kubewright.sandbox.kubernetes.certificates import Authority
from kubewright.sandbox.kubernetes.json_server import JsonServer


class Issuer(Eks):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        folder = host.directory / "oidc"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        authority = Authority("kubewright sandbox OIDC")
        (folder / "ca.pem").write_bytes(authority.pem)
        (folder / "server.pem").write_bytes(b"".join(authority.issue_for_loopback()) + authority.pem)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(folder / "server.pem")
        self._server = JsonServer(self._answer, tls)

    def url(self, cluster: Cluster) -> str:
        return f"{self._server.url}/id/{cluster.uid.replace('-', '').upper()}"

    def _answer(self, path: str, body: Json) -> Json | None:
        for cluster in list(self.registry.clusters.values()):
            issuer = self.url(cluster)
            if self._server.url + path == f"{issuer}/keys":
                # No pod runs, so no token is ever presented to STS.
                return {"keys": []}
            if self._server.url + path == f"{issuer}/.well-known/openid-configuration":
                return {"issuer": issuer, "jwks_uri": f"{issuer}/keys", "subject_types_supported": ["public"]}
        return None

    def shutdown(self) -> None:
        self._server.close()


class ProviderNames(Service):
    """As in IAM, a provider's ARN and Url have no port."""

    name = "iam"

    @operation
    def create_open_id_connect_provider(self, ctx: Context, params: Json) -> Json:
        url = urlsplit(params["Url"])
        portless = url._replace(netloc=url.netloc.partition(":")[0]).geturl()
        return ctx.moto("iam", "CreateOpenIDConnectProvider", {**params, "Url": portless})
