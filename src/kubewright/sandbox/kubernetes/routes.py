"""Whether an instance in a subnet can reach its cluster and pull images."""

from __future__ import annotations

from kubewright.sandbox.core import Context

_NEEDED_ENDPOINTS = ("ec2", "ecr.api", "ecr.dkr", "s3")
_TARGETS = (
    "NatGatewayId",
    "TransitGatewayId",
    "GatewayId",
    "LocalGatewayId",
    "NetworkInterfaceId",
    "InstanceId",
)


def default_route(ctx: Context, vpc: str, subnet: str) -> str:
    """The id of what the subnet sends 0.0.0.0/0 to, or nothing."""
    filters = [{"Name": "vpc-id", "Values": [vpc]}]
    tables = ctx.quiet.call("ec2", "DescribeRouteTables", Filters=filters)["RouteTables"]
    own = [t for t in tables if any(link.get("SubnetId") == subnet for link in t["Associations"])]
    main = [t for t in tables if any(link.get("Main") for link in t["Associations"])]
    routes = [route for table in (own or main) for route in table["Routes"]]
    outward = [route for route in routes if route.get("DestinationCidrBlock") == "0.0.0.0/0"]
    return next((str(route[key]) for route in outward for key in _TARGETS if route.get(key)), "")


def missing_endpoints(ctx: Context, vpc: str) -> list[str]:
    """The VPC endpoints that a node with no way out would lack."""
    endpoints = ctx.quiet.call("ec2", "DescribeVpcEndpoints")["VpcEndpoints"]
    names = [e["ServiceName"] for e in endpoints if e["VpcId"] == vpc and e["State"].lower() == "available"]
    return [
        service for service in _NEEDED_ENDPOINTS if not any(name.endswith(f".{service}") for name in names)
    ]
