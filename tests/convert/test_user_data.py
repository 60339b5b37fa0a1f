import base64
import gzip

import pytest
import yaml

from kubewright.convert.user_data import meaning, read
from tests.support.node_groups import FACTS, built, launch_data

OWN_LABELS = {"alpha.eksctl.io/cluster-name": "demo", "alpha.eksctl.io/nodegroup-name": "web"}
LABELS = "alpha.eksctl.io/nodegroup-name=web,team=a,alpha.eksctl.io/cluster-name=demo"
NODE_CONFIG = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  kubelet:\n    flags: [--v=2]\n"
COMMON = {
    "labels": {"team": "a"},
    "taints": [{"key": "a", "effect": "NoExecute"}, {"key": "b", "value": "c", "effect": "NoSchedule"}],
    "maxPodsPerNode": 30,
}
LINUX = COMMON | {
    "preBootstrapCommands": ["echo 'é'\n", "#!/bin/sh\ntrue"],
    "kubeletExtraConfig": {"kubeReserved": {"cpu": "300m"}, "featureGates": {}},
    "clusterDNS": "169.254.20.10",
}
WINDOWS = COMMON | {
    "preBootstrapCommands": ["one\ntwo"],
    "clusterDNS": "10.1.0.10",
    "containerRuntime": "containerd",
}


def ours(kind, **group):
    return launch_data(built(**{kind: [group]}))["UserData"]


def encoded(content):
    return base64.b64encode(content if isinstance(content, bytes) else content.encode()).decode()


def multipart(*parts):
    """As Go's writer lays it out."""
    body = "".join(f"--a1\r\nContent-Type: {kind}\r\n\r\n{text}\r\n" for kind, text in parts)
    return encoded(f"MIME-Version: 1.0\r\nContent-Type: multipart/mixed; boundary=a1\r\n\r\n{body}--a1--\r\n")


@pytest.mark.parametrize(
    ("family", "fields"),
    [
        ("AmazonLinux2023", LINUX | {"overrideBootstrapCommand": NODE_CONFIG}),
        ("AmazonLinux2", LINUX | {"containerRuntime": "containerd"}),
        ("Ubuntu2404", LINUX | {"overrideBootstrapCommand": "join"}),
        (
            "Bottlerocket",
            COMMON | {"bottlerocket": {"enableAdminContainer": False, "settings": {"motd": "hi"}}},
        ),
        ("WindowsServer2022CoreContainer", WINDOWS),
        ("WindowsServer2022CoreContainer", WINDOWS | {"overrideBootstrapCommand": "& join\nexit"}),
    ],
)
def test_user_data_is_read_back_to_the_fields_that_made_it(family, fields):
    assert read(ours("own", amiFamily=family, **fields)).fields == fields | {
        "labels": {"team": "a", **OWN_LABELS}
    }


@pytest.mark.parametrize(
    "family", ["AmazonLinux2023", "AmazonLinux2", "Ubuntu2404", "WindowsServer2022CoreContainer"]
)
@pytest.mark.parametrize(
    "change",
    [
        {"labels": {"team": "b"}},
        {"taints": []},
        {"maxPodsPerNode": 31},
        {"preBootstrapCommands": ["x"]},
        {"clusterDNS": "10.0.0.2"},
    ],
    ids=str,
)
def test_every_change_changes_the_meaning(family, change):
    assert meaning(ours("own", amiFamily=family, **COMMON)) != meaning(
        ours("own", amiFamily=family, **COMMON | change)
    )


def test_eksctls_node_config_means_what_ours_does():
    cluster = {"name": "demo", "apiServerEndpoint": FACTS["endpoint"], "cidr": FACTS["service_cidr"]}
    spec = {
        "cluster": cluster | {"certificateAuthority": FACTS["certificate_authority"]},
        "containerd": {},
        "instance": {"localStorage": {}},
        "kubelet": {
            "config": {"clusterDNS": ["10.100.0.10"], "maxPods": 30},
            "flags": [f"--node-labels={LABELS}"],
        },
    }
    theirs = multipart(("application/node.eks.aws", yaml.safe_dump({"metadata": {}, "spec": spec})))
    assert meaning(theirs) == meaning(ours("own", labels={"team": "a"}, maxPodsPerNode=30))


def test_eksctls_compressed_cloud_config_means_what_ours_does():
    folder = "/var/lib/cloud/scripts/eksctl"
    variables = f"NODE_TAINTS=\nNODE_LABELS={LABELS}\nCLUSTER_NAME=demo\nCLUSTER_DNS=10.100.0.10\n"
    variables += f"API_SERVER_URL={FACTS['endpoint']}\nB64_CLUSTER_CA={FACTS['certificate_authority']}"
    config = {
        "runcmd": [
            ["/bin/bash", "-c", "true"],
            [f"{folder}/bootstrap.ubuntu.sh"],
            [f"{folder}/bootstrap.helper.sh"],
        ],
        "write_files": [{"path": "/etc/eksctl/kubelet.env", "content": variables}],
    }
    theirs = encoded(gzip.compress(f"#cloud-config\n{yaml.safe_dump(config)}".encode()))
    mine = ours("own", amiFamily="Ubuntu2404", labels={"team": "a"}, preBootstrapCommands=["true"])
    assert meaning(theirs) == meaning(mine)


def test_a_script_that_an_old_eksctl_added_is_not_taken_for_the_users():
    added = "#!/bin/bash\n\nset -o errexit\n\ntouch /run/xtables.lock\n"
    theirs = multipart(("text/x-shellscript", added), ("text/x-shellscript", "mine"))
    assert read(theirs).fields == {"preBootstrapCommands": ["mine"]}


def test_the_most_pods_are_read_from_a_managed_amazon_linux_2_group():
    fields = {"preBootstrapCommands": ["mine"], "maxPodsPerNode": 12}
    assert read(ours("managed", amiFamily="AmazonLinux2", **fields)).fields == fields


@pytest.mark.parametrize(
    "content", ["#!/bin/bash\necho", "#cloud-config\n[", b"\x1f\x8b\x00", b"\xff", "#cloud-config\n{}"]
)
def test_what_cannot_be_read_is_equal_only_to_itself(content):
    assert read(encoded(content)).fields == {}
    assert meaning(encoded(content)) != meaning(encoded("other"))
