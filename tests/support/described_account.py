"""An account as plain values, for tests of the pure layers: a snapshot with no sandbox behind it."""

from dataclasses import replace

from kubewright.snapshot import wants
from kubewright.snapshot.types import (
    Account,
    AddonVersion,
    Catalog,
    Deployed,
    DeployedStack,
    InstanceType,
    MachineImage,
    Snapshot,
    StackResource,
    Subnet,
    Vpc,
    Zone,
)

ACCOUNT = "123456789012"
CALLER = f"arn:aws:iam::{ACCOUNT}:role/admin"
OUTPOST = f"arn:aws:outposts:us-west-2:{ACCOUNT}:outpost/op-0123456789abcdef0"
OTHER_OUTPOST = OUTPOST[:-1] + "1"
PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
ZONES = frozenset(f"us-west-2{letter}" for letter in "abcd")
VERSIONS = ("1.31", "1.32", "1.33", "1.34", "1.35")

EXISTING_VPC = {
    "id": "vpc-1",
    "subnets": {
        reach: {zone: {"id": f"subnet-{reach}-{zone}"} for zone in "ab"} for reach in ("private", "public")
    },
}


def _subnets():
    for index, (reach, zone) in enumerate((reach, zone) for reach in ("private", "public") for zone in "abc"):
        yield Subnet(
            f"subnet-{reach}-{zone}",
            "vpc-1",
            f"us-west-2{zone}",
            f"10.0.{16 * index}.0/20",
            (f"2001:db8:0:{index}::/64",),
            free_addresses=4091,
            maps_public_ip=reach == "public",
            route_table_id=f"rtb-{reach}",
            default_route="igw-1" if reach == "public" else "nat-1",
        )


def _instance_types():
    for name, vcpus, gibibytes, traits in (
        ("m5.large", 2, 8, {}),
        ("c5.large", 2, 4, {}),
        ("t3.medium", 2, 4, {}),
        ("m5.xlarge", 4, 16, {}),
        ("m7g.large", 2, 8, {"architecture": "arm64"}),
        ("g5.xlarge", 4, 16, {"gpus": 1, "gpu_maker": "NVIDIA"}),
        ("inf2.xlarge", 4, 16, {"neuron_devices": 1}),
        ("c5n.9xlarge", 36, 96, {"efa": True, "efa_interfaces": 1}),
        ("p5.48xlarge", 192, 2048, {"gpus": 8, "zones": frozenset({"us-west-2c"})}),
    ):
        usual = {"architecture": "x86_64", "max_interfaces": 3, "addresses_per_interface": 10, "zones": ZONES}
        yield InstanceType(name, vcpus=vcpus, memory_mib=1024 * gibibytes, **usual | traits)


def _addon_versions(name):
    identities = (
        {"controller": ("arn:aws:iam::aws:policy/Recommended",)} if name.endswith(("cni", "driver")) else {}
    )
    every = frozenset(VERSIONS)
    return (
        AddonVersion("v2.0.0-eksbuild.1", every - {"1.31"}, pod_identities=identities),
        AddonVersion("v1.9.0-eksbuild.1", every, every, pod_identities=identities),
    )


_ADDONS = (
    "vpc-cni kube-proxy coredns metrics-server eks-pod-identity-agent aws-ebs-csi-driver aws-efs-csi-driver"
)
CATALOG = Catalog(
    zones=(
        *(Zone(name, f"usw2-az{n}", "availability-zone") for n, name in enumerate(sorted(ZONES), 1)),
        *(Zone(f"us-west-2-lax-1{letter}", f"usw2-lax1-{letter}", "local-zone") for letter in "ab"),
    ),
    kubernetes_versions=dict.fromkeys(VERSIONS, "STANDARD_SUPPORT") | {"1.31": "EXTENDED_SUPPORT"},
    vpcs={"vpc-1": Vpc("vpc-1", ("10.0.0.0/16",), ("2001:db8::/56",))},
    subnets={subnet.id: subnet for subnet in _subnets()},
    instance_types={kind.name: kind for kind in _instance_types()},
    addon_versions={name: _addon_versions(name) for name in _ADDONS.split()},
    outposts={
        arn: {"AvailabilityZone": "us-west-2a", "InstanceTypes": [{"InstanceType": "m5.large"}]}
        for arn in (OUTPOST, OTHER_OUTPOST)
    },
    instance_profiles={f"arn:aws:iam::{ACCOUNT}:instance-profile/new": {"Roles": [{"Arn": CALLER}]}},
)


def account(deployed=None, **catalog):
    """The usual catalog, but for the fields given."""
    identity = Account("us-west-2", "aws", ACCOUNT, CALLER, CALLER)
    return Snapshot(
        identity, replace(CATALOG, **catalog), deployed or Deployed(), files={"key.pub": PUBLIC_KEY}
    )


def images_for(config):
    """An image behind every parameter that the file's groups could ask for."""
    names = sorted(name for version in VERSIONS for name in wants.image_parameters(config, version))
    return {name: MachineImage(f"ami-{name}") for name in names}


def running(version="1.34", *, name="demo", cluster=None, **parts):
    """A cluster that our stack made."""
    endpoint = "https://0123.gr7.us-west-2.eks.amazonaws.com"
    stack = DeployedStack(
        f"eksctl-{name}-cluster",
        "id",
        "CREATE_COMPLETE",
        {},
        {"Endpoint": endpoint},
        {"Resources": {}},
        resources={"ControlPlane": StackResource("AWS::EKS::Cluster", name, "CREATE_COMPLETE")},
    )
    described = {"name": name, "version": version, "endpoint": endpoint, **(cluster or {})}
    return Deployed(**{"stacks": {stack.name: stack}, "cluster": described, **parts})
