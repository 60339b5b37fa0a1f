"""Makes in the sandbox what a user, and a cluster's controllers, make in an account."""

import json

from tests.support.network import AL2023, trust


def tag_list(tags):
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def tagged(kind, tags):
    return {"TagSpecifications": [{"ResourceType": kind, "Tags": tag_list(tags)}]} if tags else {}


class Network:
    """Makes things in one VPC."""

    def __init__(self, sandbox, vpc, subnets, region=None):
        self.region = region or sandbox.region
        self.vpc, self.subnets = vpc, subnets
        for service in ("ec2", "elb", "elbv2", "iam", "logs", "ssm"):
            setattr(self, service, sandbox.client(service, self.region))

    @classmethod
    def new(cls, sandbox, region=None):
        """A user's own VPC, with two public subnets."""
        ec2 = sandbox.client("ec2", region)
        vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        ec2.modify_vpc_attribute(VpcId=vpc, EnableDnsHostnames={"Value": True})
        gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
        ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
        table = ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
        ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)
        subnets = {}
        for index, letter in enumerate("ab"):
            zone = f"{region or sandbox.region}{letter}"
            made = ec2.create_subnet(VpcId=vpc, CidrBlock=f"10.0.{index * 16}.0/20", AvailabilityZone=zone)
            subnets[zone] = made["Subnet"]["SubnetId"]
            ec2.modify_subnet_attribute(SubnetId=subnets[zone], MapPublicIpOnLaunch={"Value": True})
            ec2.associate_route_table(RouteTableId=table, SubnetId=subnets[zone])
        return cls(sandbox, vpc, subnets, region)

    @classmethod
    def of(cls, sandbox, cluster):
        config = sandbox.client("eks").describe_cluster(name=cluster)["cluster"]["resourcesVpcConfig"]
        found = sandbox.client("ec2").describe_subnets(SubnetIds=config["subnetIds"])["Subnets"]
        return cls(sandbox, config["vpcId"], {s["AvailabilityZone"]: s["SubnetId"] for s in found})

    @property
    def subnet(self):
        return min(self.subnets.items())[1]

    @property
    def yaml(self):
        public = {zone: {"id": id} for zone, id in self.subnets.items()}
        return f"vpc: {json.dumps({'id': self.vpc, 'subnets': {'public': public}})}\n"

    def group(self, name, tags=None, description=None):
        return self.ec2.create_security_group(
            GroupName=name, Description=description or name, VpcId=self.vpc, **tagged("security-group", tags)
        )["GroupId"]

    def allow(self, holder, source, port=None, description=None):
        ports = {"IpProtocol": "tcp", "FromPort": port, "ToPort": port} if port else {"IpProtocol": "-1"}
        kind, key = ("IpRanges", "CidrIp") if "/" in source else ("UserIdGroupPairs", "GroupId")
        peer = {key: source} | ({"Description": description} if description else {})
        self.ec2.authorize_security_group_ingress(GroupId=holder, IpPermissions=[{**ports, kind: [peer]}])

    def interface(self, description, groups=(), tags=None):
        return self.ec2.create_network_interface(
            SubnetId=self.subnet,
            Description=description,
            **({"Groups": list(groups)} if groups else {}),
            **tagged("network-interface", tags),
        )["NetworkInterface"]["NetworkInterfaceId"]

    def instance(self, groups=(), tags=None, **more):
        image = self.ssm.get_parameter(Name=AL2023)["Parameter"]["Value"]
        return self.ec2.run_instances(
            ImageId=image,
            InstanceType="m5.large",
            MinCount=1,
            MaxCount=1,
            SubnetId=self.subnet,
            **({"SecurityGroupIds": list(groups)} if groups else {}),
            **tagged("instance", tags),
            **more,
        )["Instances"][0]["InstanceId"]

    def classic_balancer(self, name, group, tags):
        self.elb.create_load_balancer(
            LoadBalancerName=name,
            Listeners=[{"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 30080}],
            Subnets=list(self.subnets.values()),
            SecurityGroups=[group],
            Tags=tag_list(tags),
        )

    def target_group(self, name, tags, protocol="TCP"):
        return self.elbv2.create_target_group(
            Name=name, Protocol=protocol, Port=80, VpcId=self.vpc, Tags=tag_list(tags)
        )["TargetGroups"][0]["TargetGroupArn"]

    def balancer(self, name, tags, groups=(), target=None):
        """An application load balancer if it has groups, and else a network one."""
        protocol = "HTTP" if groups else "TCP"
        arn = self.elbv2.create_load_balancer(
            Name=name,
            Type="application" if groups else "network",
            Subnets=list(self.subnets.values()),
            Tags=tag_list(tags),
            **({"SecurityGroups": list(groups)} if groups else {}),
        )["LoadBalancers"][0]["LoadBalancerArn"]
        target = target or self.target_group(f"k8s-web-{name}"[:32].rstrip("-"), tags, protocol)
        forward = [{"Type": "forward", "TargetGroupArn": target}]
        self.elbv2.create_listener(LoadBalancerArn=arn, Protocol=protocol, Port=80, DefaultActions=forward)
        return arn

    def volume(self, tags):
        zone = min(self.subnets)
        return self.ec2.create_volume(AvailabilityZone=zone, Size=1, **tagged("volume", tags))["VolumeId"]

    def role(self, name):
        self.iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust(Service="ec2.amazonaws.com"))
        return name

    def profile(self, name, tags, path="/", role=None):
        self.iam.create_instance_profile(InstanceProfileName=name, Path=path, Tags=tag_list(tags))
        if role:
            self.iam.add_role_to_instance_profile(InstanceProfileName=name, RoleName=role)
        return name


def cluster_group(sandbox, cluster, region=None):
    described = sandbox.client("eks", region).describe_cluster(name=cluster)["cluster"]
    return described["resourcesVpcConfig"]["clusterSecurityGroupId"]


def balancers(network, cluster, node_group):
    """A load balancer of each kind, with the groups and the rules in `node_group` that come with it."""
    owned = {f"kubernetes.io/cluster/{cluster}": "owned"}
    service = {**owned, "kubernetes.io/service-name": "shop/web"}
    classic = network.group(f"k8s-elb-a1{cluster}", owned, f"Security group for Kubernetes ELB a1{cluster}")
    network.classic_balancer(f"a1{cluster}", classic, service)
    network.allow(node_group, classic)

    network.balancer(f"a2{cluster}", service)
    port = 30000 + len(cluster)
    network.allow(node_group, "0.0.0.0/0", port, f"kubernetes.io/rule/nlb/client=a2{cluster}")

    controller = {"elbv2.k8s.aws/cluster": cluster}
    ingress = {**controller, "ingress.k8s.aws/stack": "shop/web"}
    front = network.group(f"k8s-shop-web-{cluster}", ingress)
    back = network.group(f"k8s-traffic-{cluster}", {**controller, "elbv2.k8s.aws/resource": "backend-sg"})
    network.balancer(f"k8s-shop-{cluster}", ingress, [front, back])
    network.allow(node_group, back, 8080, "elbv2.k8s.aws/targetGroupBinding=shared")
    network.balancer(f"k8s-api-{cluster}", {**controller, "service.k8s.aws/stack": "shop/api"})


def pod_interfaces(network, cluster, node_group):
    node = {"node.k8s.amazonaws.com/instance_id": "i-0123456789abcdef0"}
    network.interface(
        "aws-K8S-i-0123456789abcdef0", [node_group], {**node, "cluster.k8s.amazonaws.com/name": cluster}
    )


def karpenter_traces(network, cluster, node_group, role=None):
    named = {f"kubernetes.io/cluster/{cluster}": "owned", "eks:eks-cluster-name": cluster}
    pool = {**named, "karpenter.sh/nodepool": "default"}
    network.instance([node_group], pool)
    network.ec2.create_launch_template(
        LaunchTemplateName=f"karpenter.k8s.aws/{len(cluster)}81726354",
        LaunchTemplateData={"InstanceType": "m5.large"},
        **tagged("launch-template", pool),
    )
    regional = {**named, "topology.kubernetes.io/region": network.region}
    suffix = sum(map(ord, network.region))
    network.profile(f"{cluster}_1{suffix}", regional, f"/karpenter/{network.region}/{cluster}/0a1b/", role)
    network.profile(f"{cluster}_2{suffix}", regional, role=role)


def data(network, cluster):
    """The ids of a volume and a snapshot, and the name of a log group."""
    tags = {"ebs.csi.aws.com/cluster": "true", "ebs.csi.aws.com/cluster-name": cluster}
    volume = network.volume(tags)
    snapshot = network.ec2.create_snapshot(VolumeId=volume, **tagged("snapshot", tags))["SnapshotId"]
    logs = f"/aws/containerinsights/{cluster}/application"
    network.logs.create_log_group(logGroupName=logs)
    return volume, snapshot, logs


def litter(network, cluster, node_group):
    """Every kind of leftover but data."""
    balancers(network, cluster, node_group)
    pod_interfaces(network, cluster, node_group)
    karpenter_traces(network, cluster, node_group)
