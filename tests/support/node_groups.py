"""Node groups built on their own, as the templates and user data that a user would deploy."""

import base64

from kubewright.blueprint.build import build
from kubewright.blueprint.values import ClusterFact
from kubewright.config import ClusterConfig
from kubewright.render.cloudformation import template
from kubewright.snapshot.types import Account, Snapshot

OFFLINE = Snapshot(Account("us-west-2", "aws"))
FACTS = {
    "endpoint": "https://example.eks.amazonaws.com",
    "certificate_authority": "Y2VydGlmaWNhdGU=",
    "service_cidr": "10.100.0.0/16",
    "cluster_dns": "10.100.0.10",
}


def built(*, managed=(), own=(), snapshot=OFFLINE, known_as=None, metadata=None, **cluster):
    """`own` are self-managed groups. A group with no name is called web."""
    data = {
        "metadata": {"name": "demo", "region": "us-west-2", **(metadata or {})},
        "managedNodeGroups": [{"name": "web", **group} for group in managed],
        "nodeGroups": [{"name": "web", **group} for group in own],
        **cluster,
    }
    return build(ClusterConfig.from_data(data), snapshot, known_as or {})


def group_template(blueprint, name="web"):
    stack = blueprint.items[f"eksctl-demo-nodegroup-{name}"]
    return template(stack, lambda symbol: FACTS.get(symbol.name) if isinstance(symbol, ClusterFact) else None)


def resources(blueprint, name="web"):
    return {id: body["Properties"] for id, body in group_template(blueprint, name)["Resources"].items()}


def launch_data(blueprint, name="web"):
    found = resources(blueprint, name)
    return (found.get("LaunchTemplate") or found["NodeGroupLaunchTemplate"])["LaunchTemplateData"]


def user_data(blueprint):
    return base64.b64decode(launch_data(blueprint)["UserData"]).decode()
