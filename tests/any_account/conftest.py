"""The account that these tests run in: the sandbox, or a real one when `make test-aws` asks for it."""

import os
import secrets

import pytest

import kubewright
from kubewright.config import ClusterConfig


@pytest.fixture
def account(request, monkeypatch, outside_environment):
    """Its id. Any other account is refused, as the file names this one."""
    real = request.config.getoption("--real-account")
    if real is None:
        return request.getfixturevalue("sandbox").client("sts").get_caller_identity()["Account"]
    for name in [name for name in os.environ if name.startswith(("AWS_", "KUBEWRIGHT_"))]:
        monkeypatch.delenv(name)
    for name, value in outside_environment.items():
        monkeypatch.setenv(name, value)
    return real


@pytest.fixture
def metadata(account):
    """Of a cluster with a name of its own, which is destroyed however the test ends."""
    metadata = {"name": f"kubewright-test-{secrets.token_hex(3)}", "account": account}
    print(
        f"\nIf this run is killed, clean up with: kubewright destroy --name {metadata['name']} --delete-data"
    )
    yield metadata
    config = ClusterConfig.from_data({"metadata": metadata})
    kubewright.destroy(config, delete_data=True)
    assert kubewright.plan_destroy(config, delete_data=True).empty
