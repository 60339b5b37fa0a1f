"""What a control plane needs of the VPC, and what it puts there."""

from __future__ import annotations

import ipaddress
import secrets
from contextlib import suppress
from itertools import combinations

from kubewright.sandbox.core import AwsError, Context, Json
from kubewright.sandbox.eks.state import Cluster, invalid

_BARRED_ZONES = ("use1-az3", "usw1-az2", "cac1-az3")
_PRIVATE = [ipaddress.IPv4Network(block) for block in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")]
_SHARED = ipaddress.IPv4Network("100.64.0.0/10")


def subnets_of(ctx: Context, ids: list[str], vpc: str = "") -> list[Json]:
    if not ids:
        raise invalid("Subnets are required")
    try:
        subnets: list[Json] = ctx.quiet.call("ec2", "DescribeSubnets", SubnetIds=ids)["Subnets"]
    except AwsError as error:
        raise invalid(error.message) from None
    if {subnet["VpcId"] for subnet in subnets} != {vpc or subnets[0]["VpcId"]}:
        raise invalid(f"Subnets specified must belong to the VPC: {vpc or subnets[0]['VpcId']}")
    return subnets


def check_placement(ctx: Context, network: Json, vpc: str = "", outpost: bool = False) -> list[Json]:
    subnets = subnets_of(ctx, network.get("subnetIds", []), vpc)
    if len({subnet["AvailabilityZone"] for subnet in subnets}) < 2 and not outpost:
        raise invalid("Subnets specified must be in at least two different AZs")
    for subnet in subnets:
        if subnet.get("AvailabilityZoneId") in _BARRED_ZONES:
            zone = subnet["AvailabilityZone"]
            message = f"Cannot create cluster because EKS does not support control plane instances in {zone}"
            raise AwsError("UnsupportedAvailabilityZoneException", message)
    if ids := network.get("securityGroupIds"):
        try:
            groups = ctx.quiet.call("ec2", "DescribeSecurityGroups", GroupIds=ids)["SecurityGroups"]
        except AwsError as error:
            raise invalid(error.message) from None
        if len(ids) > 5 or any(group["VpcId"] != subnets[0]["VpcId"] for group in groups):
            raise invalid("Give at most 5 security groups, all in the same VPC as the subnets")
    return subnets


def check_endpoint(network: Json) -> None:
    if not network["endpointPublicAccess"] and not network["endpointPrivateAccess"]:
        raise invalid("Private and public endpoint access cannot be false")
    for cidr in network["publicAccessCidrs"]:
        if ":" not in cidr and any(_block(cidr).subnet_of(private) for private in _PRIVATE):
            raise invalid(f"The following CIDRs are not allowed in publicAccessCidrs: [{cidr}]")


def _block(cidr: str) -> ipaddress.IPv4Network:
    try:
        return ipaddress.IPv4Network(cidr)
    except ValueError:
        raise invalid(f"The following CIDRs are invalid: [{cidr}]") from None


def _vpc_blocks(ctx: Context, vpc: str) -> list[ipaddress.IPv4Network]:
    described = ctx.quiet.call("ec2", "DescribeVpcs", VpcIds=[vpc])["Vpcs"][0]
    return [_block(entry["CidrBlock"]) for entry in described["CidrBlockAssociationSet"]]


def service_network(ctx: Context, asked: Json, subnets: list[Json]) -> Json:
    balancing = {"elasticLoadBalancing": asked.get("elasticLoadBalancing", {"enabled": False})}
    if asked.get("ipFamily") == "ipv6":
        if "serviceIpv4Cidr" in asked:
            raise invalid("serviceIpv4Cidr cannot be set for an IPv6 cluster")
        if bare := [s["SubnetId"] for s in subnets if not s.get("Ipv6CidrBlockAssociationSet")]:
            raise invalid(f"The subnets {bare} of an IPv6 cluster have no IPv6 CIDR block")
        return {"ipFamily": "ipv6", "serviceIpv6Cidr": "fd30:1c53:5f8a::/108", **balancing}
    taken = _vpc_blocks(ctx, subnets[0]["VpcId"])
    default = "172.20.0.0/16" if any(block.overlaps(_PRIVATE[0]) for block in taken) else "10.100.0.0/16"
    block = _block(asked.get("serviceIpv4Cidr", default))
    if not 12 <= block.prefixlen <= 24 or not any(block.subnet_of(p) for p in (*_PRIVATE, _SHARED)):
        raise invalid("serviceIpv4Cidr must be a private block between /24 and /12")
    if "serviceIpv4Cidr" in asked and any(block.overlaps(other) for other in taken):
        raise invalid(f"serviceIpv4Cidr {block} overlaps with the VPC")
    return {"ipFamily": "ipv4", "serviceIpv4Cidr": str(block), **balancing}


def check_remote_networks(ctx: Context, facts: Json) -> None:
    networks = [network for kind in facts.get("remoteNetworkConfig", {}).values() for network in kind]
    blocks = [_block(cidr) for network in networks for cidr in network.get("cidrs", [])]
    if not blocks:
        return
    if facts["accessConfig"]["authenticationMode"] == "CONFIG_MAP":
        raise invalid("Remote networks need the authentication mode API or API_AND_CONFIG_MAP")
    blocks += _vpc_blocks(ctx, facts["resourcesVpcConfig"]["vpcId"])
    for one, other in combinations(blocks, 2):
        if one.overlaps(other):
            raise invalid(f"Invalid remote network: CIDR {one} overlaps with {other}")


def create_security_group(cluster: Cluster) -> None:
    name = f"eks-cluster-sg-{cluster.name}-{secrets.randbelow(10**9)}"
    tags = {
        "Name": name,
        f"kubernetes.io/cluster/{cluster.name}": "owned",
        "aws:eks:cluster-name": cluster.name,
    }
    group = cluster.ctx.call(
        "ec2",
        "CreateSecurityGroup",
        GroupName=name,
        Description="EKS created security group for the control plane and managed workloads.",
        VpcId=cluster.network["vpcId"],
        TagSpecifications=[
            {"ResourceType": "security-group", "Tags": [{"Key": k, "Value": v} for k, v in tags.items()]}
        ],
    )["GroupId"]
    itself = {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": group}]}
    cluster.ctx.call("ec2", "AuthorizeSecurityGroupIngress", GroupId=group, IpPermissions=[itself])
    cluster.network["clusterSecurityGroupId"] = group


def place_interfaces(cluster: Cluster) -> None:
    remove_interfaces(cluster)
    network = cluster.network
    zones = {s["AvailabilityZone"]: s["SubnetId"] for s in subnets_of(cluster.ctx, network["subnetIds"])}
    for subnet in list(zones.values())[:2]:
        made = cluster.ctx.call(
            "ec2",
            "CreateNetworkInterface",
            SubnetId=subnet,
            Description=f"Amazon EKS {cluster.name}",
            Groups=[network["clusterSecurityGroupId"], *network["securityGroupIds"]],
        )
        cluster.interfaces.append(made["NetworkInterface"]["NetworkInterfaceId"])


def remove_interfaces(cluster: Cluster) -> None:
    while cluster.interfaces:
        with suppress(AwsError):
            cluster.ctx.call("ec2", "DeleteNetworkInterface", NetworkInterfaceId=cluster.interfaces.pop())


def leave_vpc(cluster: Cluster) -> None:
    remove_interfaces(cluster)
    if group := cluster.network.get("clusterSecurityGroupId"):
        # EKS gives up on a group that something still uses, and leaves it behind.
        with suppress(AwsError):
            cluster.ctx.call("ec2", "DeleteSecurityGroup", GroupId=group)
