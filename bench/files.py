"""The cluster files that are measured."""

from pathlib import Path

import yaml

LARGE = Path(__file__).resolve().parents[1] / "examples" / "large.yaml"


def large(*, karpenter: bool = False) -> dict:
    return yaml.safe_load(LARGE.read_text()) | ({"karpenter": {"version": "1.14.1"}} if karpenter else {})


def plain(name: str = "plain") -> dict:
    metadata = {"name": name, "region": "us-west-2"}
    head = {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": metadata}
    return head | {"managedNodeGroups": [{"name": "nodes"}]}


def wide(groups: int) -> dict:
    """With twice as many service accounts as node groups."""
    policies = ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"]
    accounts = [{"metadata": {"name": f"app-{n}"}, "attachPolicyARNs": policies} for n in range(2 * groups)]
    return plain("wide") | {
        "managedNodeGroups": [{"name": f"group-{n}", "desiredCapacity": 1} for n in range(groups)],
        "iam": {"withOIDC": True, "serviceAccounts": accounts},
    }


def write(folder: Path, *documents: dict) -> Path:
    path = folder / "cluster.yaml"
    path.write_text(yaml.safe_dump_all(documents))
    return path
