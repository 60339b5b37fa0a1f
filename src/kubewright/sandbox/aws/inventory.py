"""What moto holds, read through its API. What every new account has is left out."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from kubewright.sandbox.aws.instances import template_version
from kubewright.sandbox.core import Context, Json, Service, moto_bridge

# For each kind: the call that lists it, the reply's list, and the key of an item's id.
_LISTS = {
    "ec2": {
        "vpc": ("DescribeVpcs", "Vpcs", "VpcId"),
        "subnet": ("DescribeSubnets", "Subnets", "SubnetId"),
        "route-table": ("DescribeRouteTables", "RouteTables", "RouteTableId"),
        "security-group": ("DescribeSecurityGroups", "SecurityGroups", "GroupId"),
        "internet-gateway": ("DescribeInternetGateways", "InternetGateways", "InternetGatewayId"),
        "egress-only-internet-gateway": (
            "DescribeEgressOnlyInternetGateways",
            "EgressOnlyInternetGateways",
            "EgressOnlyInternetGatewayId",
        ),
        "nat-gateway": ("DescribeNatGateways", "NatGateways", "NatGatewayId"),
        "address": ("DescribeAddresses", "Addresses", "AllocationId"),
        "vpc-endpoint": ("DescribeVpcEndpoints", "VpcEndpoints", "VpcEndpointId"),
        "transit-gateway": ("DescribeTransitGateways", "TransitGateways", "TransitGatewayId"),
        "transit-gateway-attachment": (
            "DescribeTransitGatewayVpcAttachments",
            "TransitGatewayVpcAttachments",
            "TransitGatewayAttachmentId",
        ),
        "network-interface": ("DescribeNetworkInterfaces", "NetworkInterfaces", "NetworkInterfaceId"),
        "launch-template": ("DescribeLaunchTemplates", "LaunchTemplates", "LaunchTemplateId"),
        "instance": ("DescribeInstances", "Reservations", "InstanceId"),
        "volume": ("DescribeVolumes", "Volumes", "VolumeId"),
        "snapshot": ("DescribeSnapshots", "Snapshots", "SnapshotId"),
        "key-pair": ("DescribeKeyPairs", "KeyPairs", "KeyName"),
    },
    "iam": {
        "role": ("ListRoles", "Roles", "RoleName"),
        "user": ("ListUsers", "Users", "UserName"),
        "policy": ("ListPolicies", "Policies", "PolicyName"),
        "instance-profile": ("ListInstanceProfiles", "InstanceProfiles", "InstanceProfileName"),
        "oidc-provider": ("ListOpenIDConnectProviders", "OpenIDConnectProviderList", "Arn"),
    },
    "elb": {"load-balancer": ("DescribeLoadBalancers", "LoadBalancerDescriptions", "LoadBalancerName")},
    "elbv2": {
        "load-balancer": ("DescribeLoadBalancers", "LoadBalancers", "LoadBalancerName"),
        "target-group": ("DescribeTargetGroups", "TargetGroups", "TargetGroupName"),
    },
    "sqs": {"queue": ("ListQueues", "QueueUrls", "QueueName")},
    "events": {"rule": ("ListRules", "Rules", "Name")},
    "logs": {"log-group": ("DescribeLogGroups", "logGroups", "logGroupName")},
    "kms": {"key": ("ListKeys", "Keys", "KeyId")},
    "s3": {"bucket": ("ListBuckets", "Buckets", "Name")},
}
_TIMES = ("creationTime", "CreatedTimestamp", "LastModifiedTimestamp", "RoleLastUsed")


def _timeless(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: _timeless(v) for k, v in value.items() if not isinstance(v, datetime) and k not in _TIMES}
    return [_timeless(item) for item in value] if isinstance(value, list) else value


def _is_gone(item: Json) -> bool:
    state = item.get("State")
    return (state.get("Name") if isinstance(state, dict) else state) in ("deleted", "terminated")


def _is_stock(kind: str, item: Json, default_vpcs: set[str]) -> bool:
    """The default VPC's own parts, for as long as nobody tags them."""
    if item.get("Tags") or item.get("VpcId") not in default_vpcs:
        return False
    main = any(association.get("Main") for association in item.get("Associations", []))
    return kind == "vpc" or main or bool(item.get("DefaultForAz")) or item.get("GroupName") == "default"


def _role(ctx: Context, name: str) -> Json:
    inline = ctx.call("iam", "ListRolePolicies", RoleName=name)["PolicyNames"]
    attached = ctx.call("iam", "ListAttachedRolePolicies", RoleName=name)["AttachedPolicies"]
    return {
        **ctx.call("iam", "GetRole", RoleName=name)["Role"],
        "AttachedPolicies": sorted(policy["PolicyArn"] for policy in attached),
        "InlinePolicies": {
            p: ctx.call("iam", "GetRolePolicy", RoleName=name, PolicyName=p)["PolicyDocument"] for p in inline
        },
    }


def _in_full(ctx: Context, kind: str, item: Any) -> Iterator[Json]:
    match kind:
        case "instance":
            yield from item["Instances"]
        case "role":
            yield _role(ctx, item["RoleName"])
        case "policy":
            version = ctx.call(
                "iam", "GetPolicyVersion", PolicyArn=item["Arn"], VersionId=item["DefaultVersionId"]
            )
            yield item | {"Document": version["PolicyVersion"]["Document"]}
        case "oidc-provider":
            yield item | ctx.call("iam", "GetOpenIDConnectProvider", OpenIDConnectProviderArn=item["Arn"])
        case "launch-template":
            yield item | {
                "LaunchTemplateData": template_version(ctx, item | {"Version": "$Latest"})[
                    "LaunchTemplateData"
                ]
            }
        case "queue":
            attributes = ctx.call("sqs", "GetQueueAttributes", QueueUrl=item, AttributeNames=["All"])[
                "Attributes"
            ]
            yield attributes | {"QueueName": item.rpartition("/")[2]}
        case "rule":
            yield item | ctx.call("events", "ListTargetsByRule", Rule=item["Name"])
        case "bucket":
            objects = ctx.call("s3", "ListObjectsV2", Bucket=item["Name"]).get("Contents", [])
            yield item | {"Keys": [entry["Key"] for entry in objects]}
        case _:
            yield item


class MotoInventory(Service):
    name = ""

    def inventory(self, ctx: Context) -> dict[str, Json]:
        found: dict[str, Json] = {}
        default_vpcs: set[str] = set()
        for service, kinds in _LISTS.items():
            if not moto_bridge.is_used(ctx, service):
                continue
            for kind, (call, key, id) in kinds.items():
                listed = ctx.call(service, call, Scope="Local" if kind == "policy" else None).get(key, [])
                for item in (full for short in listed for full in _in_full(ctx, kind, short)):
                    if kind == "vpc" and item.get("IsDefault"):
                        default_vpcs.add(item["VpcId"])
                    if not _is_gone(item) and not _is_stock(kind, item, default_vpcs):
                        found[f"{service}/{kind}/{item[id]}"] = _timeless(item)
        return found
