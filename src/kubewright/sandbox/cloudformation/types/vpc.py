"""A VPC, its subnets and its endpoints."""

from __future__ import annotations

from kubewright.sandbox.cloudformation.resource import Resource, ResourceType, json_text, resource_type
from kubewright.sandbox.cloudformation.types.ec2 import Ec2Type, ec2, tagged
from kubewright.sandbox.core import Json, times


def _blocks(described: Json) -> list[str]:
    found = described.get("Ipv6CidrBlockAssociationSet", [])
    return [
        block["Ipv6CidrBlock"] for block in found if block["Ipv6CidrBlockState"]["State"] != "disassociated"
    ]


class _Live(dict[str, object]):
    """Attributes, of which the IPv6 blocks are read when asked for: another resource adds them later."""

    def __init__(self, r: Resource, noun: str) -> None:
        super().__init__(r.attributes)
        self._ctx, self._id, self._noun = r.ctx.quiet, r.physical_id, noun

    def get(self, key: str, default: object = None) -> object:
        if key != "Ipv6CidrBlocks":
            return super().get(key, default)
        found = self._ctx.call("ec2", f"Describe{self._noun}s", **{f"{self._noun}Ids": [self._id]})
        return _blocks(found[f"{self._noun}s"][0])


@resource_type("AWS::EC2::VPC")
class Vpc(Ec2Type):
    noun, tag_kind, takes = "Vpc", "vpc", times.SLOW
    modelled = "CidrBlock EnableDnsHostnames EnableDnsSupport InstanceTenancy Tags"

    def create(self, r: Resource) -> None:
        self.make(r, **r.pick("CidrBlock", "InstanceTenancy"))
        self._switch(r)
        groups = r.ctx.quiet.call(
            "ec2", "DescribeSecurityGroups", Filters=[{"Name": "vpc-id", "Values": [r.physical_id]}]
        )
        r.attributes["DefaultSecurityGroup"] = groups["SecurityGroups"][0]["GroupId"]
        r.attributes = _Live(r, self.noun)

    def _switch(self, r: Resource) -> None:
        for name, default in (("EnableDnsSupport", True), ("EnableDnsHostnames", False)):
            ec2(
                r,
                "ModifyVpcAttribute",
                VpcId=r.physical_id,
                **{name: {"Value": r.properties.get(name, default)}},
            )

    def update(self, r: Resource, old: Resource) -> None:
        self._switch(r)
        self.retag(r, old)

    def replaces(self, old: Json, new: Json) -> bool:
        return True


@resource_type("AWS::EC2::VPCCidrBlock")
class VpcBlock(ResourceType):
    modelled = "VpcId CidrBlock AmazonProvidedIpv6CidrBlock Ipv6CidrBlock Ipv6Pool"

    def create(self, r: Resource) -> None:
        reply = ec2(r, "AssociateVpcCidrBlock", **r.properties)
        made = reply.get("Ipv6CidrBlockAssociation") or reply["CidrBlockAssociation"]
        r.physical_id, r.attributes = made["AssociationId"], {"Id": made["AssociationId"], **made}

    def delete(self, r: Resource) -> None:
        ec2(r, "DisassociateVpcCidrBlock", AssociationId=r.physical_id)


_SWITCHES = ("MapPublicIpOnLaunch", "AssignIpv6AddressOnCreation", "EnableDns64")
_PLACE = "VpcId CidrBlock Ipv6CidrBlock Ipv6Native AvailabilityZone AvailabilityZoneId OutpostArn"


def _subnet_attributes(properties: Json) -> Json:
    naming = properties.get("PrivateDnsNameOptionsOnLaunch", {})
    records = ("EnableResourceNameDnsARecord", "EnableResourceNameDnsAAAARecord")
    return {
        **{name: {"Value": properties.get(name, False)} for name in _SWITCHES},
        **{f"{name}OnLaunch": {"Value": naming.get(name, False)} for name in records},
        "PrivateDnsHostnameTypeOnLaunch": naming.get("HostnameType", "ip-name"),
    }


@resource_type("AWS::EC2::Subnet")
class Subnet(Ec2Type):
    noun, tag_kind = "Subnet", "subnet"
    modelled = " ".join((_PLACE, *_SWITCHES, "PrivateDnsNameOptionsOnLaunch Tags"))

    def create(self, r: Resource) -> None:
        self.make(r, **r.pick(*_PLACE.split()))
        self._switch(r, {})
        r.attributes = _Live(r, self.noun)

    def _switch(self, r: Resource, old: Json) -> None:
        before = _subnet_attributes(old)
        for name, value in _subnet_attributes(r.properties).items():
            if value != before[name]:
                ec2(r, "ModifySubnetAttribute", SubnetId=r.physical_id, **{name: value})

    def update(self, r: Resource, old: Resource) -> None:
        if "Ipv6CidrBlock" in r.changed(old):
            ec2(r, "AssociateSubnetCidrBlock", SubnetId=r.physical_id, **r.pick("Ipv6CidrBlock"))
        self._switch(r, old.properties)
        self.retag(r, old)

    def replaces(self, old: Json, new: Json) -> bool:
        return "Ipv6CidrBlock" in old


@resource_type("AWS::EC2::SubnetCidrBlock")
class SubnetBlock(ResourceType):
    modelled = "SubnetId Ipv6CidrBlock"

    def create(self, r: Resource) -> None:
        r.physical_id = ec2(r, "AssociateSubnetCidrBlock", **r.properties)["Ipv6CidrBlockAssociation"][
            "AssociationId"
        ]

    def delete(self, r: Resource) -> None:
        ec2(r, "DisassociateSubnetCidrBlock", AssociationId=r.physical_id)


def _list_changes(r: Resource, old: Resource, *names: str) -> Json:
    """The Add… and Remove… arguments of one of EC2's Modify calls."""
    changes: Json = {}
    for name in names:
        new, before = set(r.properties.get(name, [])), set(old.properties.get(name, []))
        changes |= {f"Add{name}": sorted(new - before), f"Remove{name}": sorted(before - new)}
    return changes


@resource_type("AWS::EC2::VPCEndpoint")
class Endpoint(Ec2Type):
    noun, tag_kind = "VpcEndpoint", "vpc-endpoint"
    modelled = (
        "VpcId ServiceName VpcEndpointType PolicyDocument PrivateDnsEnabled RouteTableIds "
        "SecurityGroupIds SubnetIds Tags IpAddressType"
    )

    def _policy(self, r: Resource) -> str | None:
        return json_text(r.properties["PolicyDocument"]) if "PolicyDocument" in r.properties else None

    def create(self, r: Resource) -> None:
        self.make(r, PolicyDocument=self._policy(r), **r.stated("Tags", "PolicyDocument"))
        if r.properties.get("VpcEndpointType") == "Interface":
            r.ctx.clock.sleep(times.INTERFACE_ENDPOINT.create - self.takes.create)

    def update(self, r: Resource, old: Resource) -> None:
        if r.changed(old) - {"Tags"}:
            lists = _list_changes(r, old, "RouteTableIds", "SecurityGroupIds", "SubnetIds")
            settings = r.pick("PrivateDnsEnabled", "IpAddressType")
            ec2(
                r,
                "ModifyVpcEndpoint",
                VpcEndpointId=r.physical_id,
                PolicyDocument=self._policy(r),
                **lists,
                **settings,
            )
        self.retag(r, old)

    def delete(self, r: Resource) -> None:
        if r.properties.get("VpcEndpointType") == "Interface":
            r.ctx.clock.sleep(times.INTERFACE_ENDPOINT.delete - self.takes.delete)
        ec2(r, "DeleteVpcEndpoints", VpcEndpointIds=[r.physical_id])


@resource_type("AWS::EC2::TransitGatewayAttachment")
class TransitAttachment(Ec2Type):
    def create(self, r: Resource) -> None:
        tags = tagged(r, "transit-gateway-attachment")
        made = ec2(r, "CreateTransitGatewayVpcAttachment", TagSpecifications=tags, **r.stated("Tags"))
        r.physical_id = r.attributes["Id"] = made["TransitGatewayVpcAttachment"]["TransitGatewayAttachmentId"]

    def update(self, r: Resource, old: Resource) -> None:
        if r.changed(old) - {"Tags"}:
            changes = _list_changes(r, old, "SubnetIds") | r.pick("Options")
            ec2(r, "ModifyTransitGatewayVpcAttachment", TransitGatewayAttachmentId=r.physical_id, **changes)
        self.retag(r, old)

    def delete(self, r: Resource) -> None:
        ec2(r, "DeleteTransitGatewayVpcAttachment", TransitGatewayAttachmentId=r.physical_id)
