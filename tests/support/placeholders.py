"""Makes in the sandbox what a file takes for granted, and gives the file back with the real ids in it."""

import base64
import ipaddress
import json
import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from kubewright.config import ClusterConfig
from kubewright.config.reader import load
from kubewright.config.writer import dump

_SERVICES = ("ec2", "eks", "pods.eks", "eks-fargate-pods", "capabilities.eks", "ssm")
_NODE_POLICIES = ("AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryPullOnly")
_ROLE_POLICIES = {
    "serviceRoleARN": ("AmazonEKSClusterPolicy",),
    "instanceRoleARN": _NODE_POLICIES,
    "nodeRoleARN": _NODE_POLICIES,
}
# What these hold is the user's own text, and names nothing that has to exist.
_TEXT = {
    "labels",
    "tags",
    "annotations",
    "attachPolicy",
    "permissionPolicy",
    "settings",
    "iamIdentityMappings",
}
# Old instance types that the regions of eksctl's examples do not offer, with a newer one of the same kind.
_SUCCESSORS = {
    "c3.8xlarge": "c5.9xlarge",
    "p3.2xlarge": "g5.2xlarge",
    "p3.8xlarge": "g5.12xlarge",
    "p3dn.24xlarge": "g5.48xlarge",
}
_IAM = re.compile(r"arn:[\w-]+:iam::?(?!aws:)[^:]*:(role|user|policy|instance-profile)(/(?:.*/)?)([^/]+)")


@dataclass(frozen=True)
class Filled:
    config: ClusterConfig
    path: Path
    """The file, which eksctl can read too unless it has fields of ours."""
    region: str

    @property
    def data(self):
        return self.config.stated()

    @property
    def text(self):
        return self.path.read_text()


def fill(sandbox, source, folder, *, version=None):
    """`source` is a path, a config or its data. The file and its SSH key are written to `folder`.

    A file that names security groups or subnets but no VPC is given one, as they could not be used otherwise.
    """
    if isinstance(source, str | Path):
        source = load(source)
    data = (ClusterConfig.from_data(source) if isinstance(source, dict) else source).stated()
    region = data["metadata"].setdefault("region", sandbox.region)
    if version:
        data["metadata"]["version"] = version
    Path(folder).mkdir(parents=True, exist_ok=True)
    path = Path(folder) / f"{data['metadata']['name']}.yaml"
    path.write_text(dump(ClusterConfig.from_data(_Filler(sandbox, data, Path(folder)).filled())))
    return Filled(load(path), path, region)


def supported_version(config):
    """The version to run a file with, if its own has expired or has no Amazon Linux 2; else None."""
    stated = config.metadata.version or "1.34"
    newest = "1.32" if any(g.ami_family == "AmazonLinux2" for _, g in config.all_node_groups) else "1.36"
    return None if "1.31" <= stated <= newest or stated == "latest" else min(newest, "1.34")


@cache
def public_key():
    key = Ed25519PrivateKey.from_private_bytes(bytes(range(32))).public_key()
    return key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode()


class _Filler:
    def __init__(self, sandbox, data, folder):
        self.sandbox, self.data, self.folder = sandbox, data, folder
        self.region, self.name = data["metadata"]["region"], data["metadata"]["name"]
        self.ec2, self.iam = self.client("ec2"), self.client("iam")
        self.partition, self.account = self.client("sts").get_caller_identity()["Arn"].split(":")[1:5:3]
        self.made = {}

    def client(self, service):
        return self.sandbox.client(service, self.region)

    def filled(self):
        for group in (*self.data.get("managedNodeGroups", ()), *self.data.get("nodeGroups", ())):
            self.prepare(group)
        vpc = self.data.get("vpc", {})
        subnets = [subnet for reach in vpc.get("subnets", {}).values() for subnet in reach.values()]
        in_a_vpc = re.search(r'"(sg-|subnet-|arn:[\w-]+:elasticloadbalancing)', json.dumps(self.data))
        if "id" in vpc or any("id" in subnet for subnet in subnets) or in_a_vpc:
            assert self.network
        return self.walk(self.data, "")

    def prepare(self, group):
        ssh = group.get("ssh", {})
        if "publicKeyPath" in ssh or (ssh.get("allow") and not ssh.keys() & {"publicKey", "publicKeyName"}):
            (self.folder / "key.pub").write_text(public_key() + "\n")
            ssh["publicKeyPath"] = str(self.folder / "key.pub")
        if len(ssh.get("publicKey", public_key())) < 60:
            ssh["publicKey"] = public_key()
        if template := group.get("launchTemplate"):
            template["id"] = self.launch_template(group, int(template.get("version", 1)))
        iam = group.get("iam", {})
        if "instanceProfileARN" in iam:
            role = iam.get("instanceRoleARN") or f"arn:aws:iam::0:role/{self.name}-{group['name']}"
            role = self.walk(role, "instanceRoleARN")
            self.once(iam["instanceProfileARN"], lambda arn: self.instance_profile(arn, role))

    def walk(self, value, key):
        if isinstance(value, dict):
            return {k: item if k in _TEXT else self.walk(item, k) for k, item in value.items()}
        if isinstance(value, list):
            return [self.walk(item, key) for item in value]
        if not isinstance(value, str) or value in self.made.values():
            return value
        by_key = {
            "keyARN": self.kms_key,
            "volumeKmsKeyID": self.kms_key,
            "publicKeyName": self.key_pair,
            "groupName": self.placement_group,
            "targetGroupARNs": self.target_group,
            "classicLoadBalancerNames": self.load_balancer,
            "vpcGatewayID": self.transit_gateway,
            "snapshotID": self.snapshot,
        }
        by_start = {
            "sg-": self.security_group,
            "ami-": self.image,
            f"arn:{self.partition}:outposts": self.outpost,
        }
        if key in ("instanceType", "instanceTypes"):
            return _SUCCESSORS.get(value, value)
        if key == "idcInstanceArn":
            return f"arn:{self.partition}:sso:::instance/ssoins-0123456789abcdef"
        if _IAM.fullmatch(value):
            return self.once(value, lambda arn: self.iam_entity(arn, key))
        maker = by_key.get(key) or next((by_start[s] for s in by_start if value.startswith(s)), None)
        return self.once(value, maker) if maker else self.made.get(value, value)

    def once(self, placeholder, make):
        if placeholder not in self.made:
            self.made[placeholder] = make(placeholder)
        return self.made[placeholder]

    @cached_property
    def network(self):
        """The VPC's id. Its subnets' ids are in `made`."""
        section = self.data.setdefault("vpc", {})
        zones = self.data.pop("availabilityZones", None) or self.zones()
        subnets = section.setdefault("subnets", {})
        if not subnets:
            subnets |= {reach: {zone: {} for zone in zones[:3]} for reach in ("public", "private")}
        specs = [(reach, key, spec) for reach in subnets for key, spec in subnets[reach].items()]
        taken = [ipaddress.ip_network(spec["cidr"], strict=False) for *_, spec in specs if "cidr" in spec]
        whole = section.get("cidr") or (taken[0].supernet(new_prefix=16) if taken else "192.168.0.0/16")
        whole = ipaddress.ip_network(whole, strict=False)
        free = (block for block in whole.subnets(5) if not any(map(block.overlaps, taken)))
        ipv6 = self.data.get("kubernetesNetworkConfig", {}).get("ipFamily") == "IPv6"
        vpc = self.ec2.create_vpc(CidrBlock=str(whole), AmazonProvidedIpv6CidrBlock=ipv6)["Vpc"]
        self.ec2.modify_vpc_attribute(VpcId=vpc["VpcId"], EnableDnsHostnames={"Value": True})
        self.made[section.get("id", "vpc")] = section["id"] = vpc["VpcId"]
        ranges = ipv6 and ipaddress.ip_network(
            vpc["Ipv6CidrBlockAssociationSet"][0]["Ipv6CidrBlock"]
        ).subnets(8)
        outpost = self.data.get("outpost", {}).get("controlPlaneOutpostARN")
        ids = {"public": [], "private": []}

        def subnet(reach, zone=None, cidr=None):
            extra = {"Ipv6CidrBlock": str(next(ranges))} if ranges else {}
            if outpost:
                zone, extra["OutpostArn"] = self.zones()[0], self.once(outpost, self.outpost)
            zone = zone or zones[len(ids[reach]) % len(zones)]
            made = self.ec2.create_subnet(
                VpcId=vpc["VpcId"], AvailabilityZone=zone, CidrBlock=cidr or str(next(free)), **extra
            )
            ids[reach].append(made["Subnet"]["SubnetId"])
            return ids[reach][-1]

        for reach, key, spec in specs:
            id = subnet(
                reach, spec.get("az") or (key if key.startswith(self.region) else None), spec.get("cidr")
            )
            if "id" in spec or "cidr" not in spec:
                self.made[spec.get("id", id)] = spec["id"] = id
        for other in dict.fromkeys(re.findall(r'(?<=[\[ ])"(subnet-[^"]*)"(?!:)', json.dumps(self.data))):
            if other not in self.made.values():
                self.once(other, lambda _: subnet("private"))
        self.route(vpc["VpcId"], ids["public"] or [subnet("public")], ids["private"])
        self.any_subnet = ids["public"][0]
        return vpc["VpcId"]

    def zones(self):
        filters = [{"Name": "zone-type", "Values": ["availability-zone"]}]
        found = self.ec2.describe_availability_zones(Filters=filters)["AvailabilityZones"]
        return sorted(z["ZoneName"] for z in found if z["ZoneId"] not in ("use1-az3", "usw1-az2", "cac1-az3"))

    def route(self, vpc, public, private):
        ec2 = self.ec2

        def through(subnets, **target):
            table = ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
            ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", **target)
            for id in subnets:
                ec2.associate_route_table(RouteTableId=table, SubnetId=id)

        gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
        ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
        through(public, GatewayId=gateway)
        for id in public:
            ec2.modify_subnet_attribute(SubnetId=id, MapPublicIpOnLaunch={"Value": True})
        if private:
            address = ec2.allocate_address(Domain="vpc")["AllocationId"]
            nat = ec2.create_nat_gateway(SubnetId=public[0], AllocationId=address)["NatGateway"]
            through(private, NatGatewayId=nat["NatGatewayId"])

    def security_group(self, placeholder):
        name = f"given-{placeholder}"
        return self.ec2.create_security_group(VpcId=self.network, GroupName=name, Description=name)["GroupId"]

    def iam_entity(self, arn, key):
        kind, path, name = _IAM.fullmatch(arn).groups()
        arn = f"arn:{self.partition}:iam::{self.account}:{kind}{path}{name}"
        if arn in self.made.values():
            return arn
        if kind == "user":
            self.iam.create_user(UserName=name, Path=path)
        elif kind == "policy":
            self.iam.create_policy(PolicyName=name, Path=path, PolicyDocument=_policy("*", Resource="*"))
        else:
            services = {"Service": [f"{service}.amazonaws.com" for service in _SERVICES]}
            trust = _policy(["sts:AssumeRole", "sts:TagSession"], Principal=services)
            self.iam.create_role(RoleName=name, Path=path, AssumeRolePolicyDocument=trust)
            for policy in _ROLE_POLICIES.get(key, ()):
                policy_arn = f"arn:{self.partition}:iam::aws:policy/{policy}"
                self.iam.attach_role_policy(RoleName=name, PolicyArn=policy_arn)
        return arn

    def instance_profile(self, arn, role):
        name = arn.rpartition("/")[2]
        profile = self.iam.create_instance_profile(InstanceProfileName=name)["InstanceProfile"]
        self.iam.add_role_to_instance_profile(InstanceProfileName=name, RoleName=role.rpartition("/")[2])
        return profile["Arn"]

    def launch_template(self, group, versions):
        data = {"EbsOptimized": True} if "instanceTypes" in group else {"InstanceType": "m5.large"}
        name = f"{self.name}-{group['name']}"
        made = self.ec2.create_launch_template(LaunchTemplateName=name, LaunchTemplateData=data)
        for _ in range(versions - 1):
            self.ec2.create_launch_template_version(LaunchTemplateName=name, LaunchTemplateData=data)
        return made["LaunchTemplate"]["LaunchTemplateId"]

    def image(self, placeholder):
        id = placeholder
        if not re.fullmatch(r"ami-[0-9a-f]{17}", id):
            id = "ami-" + base64.b16encode(placeholder[::-1].encode()).decode().lower().ljust(17, "0")[:17]
        self.sandbox.control("add_image", id=id, name=f"custom-{placeholder}")
        return id

    def outpost(self, placeholder):
        arn = f"arn:{self.partition}:outposts:{self.region}:{self.account}:outpost/op-0123456789abcdef0"
        types = ["m5d.large", "m5.large", "m5.xlarge", "c5.xlarge"]
        self.sandbox.control("add_outpost", arn=arn, zone=self.zones()[0], instance_types=types)
        return arn

    def kms_key(self, placeholder):
        key = self.client("kms").create_key()["KeyMetadata"]
        return key["Arn" if placeholder.startswith("arn:") else "KeyId"]

    def key_pair(self, name):
        self.ec2.import_key_pair(KeyName=name, PublicKeyMaterial=public_key().encode())
        return name

    def placement_group(self, name):
        self.ec2.create_placement_group(GroupName=name, Strategy="cluster")
        return name

    def target_group(self, arn):
        options = {"Name": arn.split("/")[1], "Protocol": "HTTP", "Port": 80, "VpcId": self.network}
        return self.client("elbv2").create_target_group(**options)["TargetGroups"][0]["TargetGroupArn"]

    def load_balancer(self, name):
        assert self.network
        listeners = [{"Protocol": "HTTP", "LoadBalancerPort": 80, "InstancePort": 80}]
        self.client("elb").create_load_balancer(
            LoadBalancerName=name, Listeners=listeners, Subnets=[self.any_subnet]
        )
        return name

    def transit_gateway(self, _):
        return self.ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"]

    def snapshot(self, _):
        volume = self.ec2.create_volume(AvailabilityZone=self.zones()[0], Size=1)["VolumeId"]
        return self.ec2.create_snapshot(VolumeId=volume)["SnapshotId"]


def _policy(action, **more):
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": action, **more}]})
