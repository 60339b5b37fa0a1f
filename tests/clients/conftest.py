import base64
import os

import pytest

from tests.support.loopback import certificate


@pytest.fixture(autouse=True)
def _plain_network(monkeypatch):
    for name in os.environ:
        if name.lower().endswith("_proxy") or name.endswith("_CA_BUNDLE"):
            monkeypatch.delenv(name)


@pytest.fixture
def cert(tmp_path):
    return certificate(tmp_path, "server")


@pytest.fixture
def described(cert):
    """Makes EKS's description of a cluster whose authority is `cert`."""

    def cluster(endpoint="https://127.0.0.1:9", name="demo", **more):
        return {
            "name": name,
            "arn": f"arn:aws:eks:us-west-2:111122223333:cluster/{name}",
            "endpoint": endpoint,
            "certificateAuthority": {"data": base64.b64encode(cert.read_bytes()).decode()},
            **more,
        }

    return cluster
