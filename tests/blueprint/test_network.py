"""Zones, subnets, routes and endpoints."""

from dataclasses import replace

import pytest

from kubewright.blueprint.build import build
from kubewright.errors import InvalidConfig
from kubewright.snapshot.offline import offline
from kubewright.snapshot.types import Zone
from tests.support.described_account import CATALOG, EXISTING_VPC, OUTPOST, account, images_for, running
from tests.support.exports import demo, resources, templates

TWO_ZONES = ["us-west-2a", "us-west-2b"]


def cluster_stack(snapshot=None, **fields):
    config = demo(**fields)
    return resources(build(config, snapshot or account(images=images_for(config))))


def zones_of(stack):
    return [r["AvailabilityZone"] for id, r in stack.items() if id.startswith("SubnetPrivate")]


def ranges_of(stack):
    return {id: r["CidrBlock"] for id, r in stack.items() if "AvailabilityZone" in r}


def test_the_first_three_zones_are_chosen_in_whatever_order_ec2_lists_them():
    backwards = account(zones=CATALOG.zones[::-1])
    assert zones_of(cluster_stack(backwards)) == ["us-west-2a", "us-west-2b", "us-west-2c"]


def test_a_zone_that_eks_refuses_is_passed_over():
    zones = (Zone("us-west-2a", "use1-az3", "availability-zone"), *CATALOG.zones[1:])
    assert zones_of(cluster_stack(account(zones=zones))) == ["us-west-2b", "us-west-2c", "us-west-2d"]


def test_a_zone_without_the_nodes_instance_type_is_passed_over():
    scarce = replace(CATALOG.instance_types["m5.large"], zones=frozenset({"us-west-2b", "us-west-2d"}))
    groups = [{"name": "a", "instanceType": "m5.large"}]
    stack = cluster_stack(account(instance_types={"m5.large": scarce}), managedNodeGroups=groups)
    assert zones_of(stack) == ["us-west-2b", "us-west-2d"]


def test_a_zone_that_a_node_group_asks_for_is_among_those_chosen():
    stack = cluster_stack(managedNodeGroups=[{"name": "a", "availabilityZones": ["us-west-2d"]}])
    assert zones_of(stack) == ["us-west-2a", "us-west-2b", "us-west-2d"]


def test_offline_the_zones_are_parameters_and_none_is_invented():
    config = demo()
    document = templates(build(config, offline(config, "us-west-2")))["eksctl-demo-cluster"]
    assert list(document["Parameters"]) == ["AvailabilityZone1", "AvailabilityZone2", "AvailabilityZone3"]
    assert "us-west-2a" not in str(document)


def test_public_subnets_take_the_first_blocks_and_local_zones_follow_the_others():
    stack = cluster_stack(
        availabilityZones=TWO_ZONES, localZones=["us-west-2-lax-1a"], vpc={"cidr": "10.1.0.0/16"}
    )
    assert ranges_of(stack) == {
        "SubnetPublicUSWEST2A": "10.1.0.0/19",
        "SubnetPublicUSWEST2B": "10.1.32.0/19",
        "SubnetPublicUSWEST2LAX1A": "10.1.64.0/19",
        "SubnetPrivateUSWEST2A": "10.1.96.0/19",
        "SubnetPrivateUSWEST2B": "10.1.128.0/19",
        "SubnetPrivateUSWEST2LAX1A": "10.1.160.0/19",
    }


def test_a_new_vpc_takes_the_subnet_ranges_that_the_file_gives():
    private = {
        "us-west-2a": {"cidr": "192.168.128.0/18"},
        "big": {"az": "us-west-2b", "cidr": "192.168.192.0/18"},
    }
    ranges = ranges_of(cluster_stack(vpc={"subnets": {"private": private}}))
    assert (ranges["SubnetPrivateUSWEST2A"], ranges["SubnetPrivateUSWEST2B"]) == (
        "192.168.128.0/18",
        "192.168.192.0/18",
    )


def test_a_range_too_small_to_split_is_refused():
    with pytest.raises(InvalidConfig, match="10.0.0.0/26 has no room for 6 subnets"):
        cluster_stack(vpc={"cidr": "10.0.0.0/26"})


@pytest.mark.parametrize(
    ("mode", "gateways"),
    [
        ("Single", ["NATGateway", "NATGateway"]),
        ("HighlyAvailable", ["NATGatewayUSWEST2A", "NATGatewayUSWEST2B"]),
        ("Disable", []),
    ],
)
def test_private_subnets_leave_through_the_nat_that_the_file_asks_for(mode, gateways):
    stack = cluster_stack(availabilityZones=TWO_ZONES, vpc={"nat": {"gateway": mode}})
    assert [r["NatGatewayId"]["Ref"] for r in stack.values() if "NatGatewayId" in r] == gateways


def test_a_private_cluster_has_no_way_to_the_internet_and_a_closed_endpoint():
    stack = cluster_stack(
        privateCluster={"enabled": True}, cloudWatch={"clusterLogging": {"enableTypes": ["api"]}}
    )
    assert not [id for id in stack if "Gateway" in id or "Public" in id]
    services = {
        r["ServiceName"].removeprefix("com.amazonaws.us-west-2.")
        for r in stack.values()
        if "ServiceName" in r
    }
    assert services == {"ec2", "ecr.api", "ecr.dkr", "s3", "sts", "logs"}
    reach = stack["ControlPlane"]["ResourcesVpcConfig"]
    assert (reach["EndpointPublicAccess"], reach["EndpointPrivateAccess"]) == (False, True)


def test_an_endpoint_gets_one_subnet_in_each_zone_that_offers_it():
    second = replace(CATALOG.subnets["subnet-private-a"], id="subnet-private-a2")
    snapshot = account(
        subnets={**CATALOG.subnets, second.id: second},
        endpoint_services={"com.amazonaws.us-west-2.sts": {"AvailabilityZones": TWO_ZONES}},
    )
    private = {name: {"id": f"subnet-private-{name}"} for name in ("a", "a2", "b", "c")}
    stack = cluster_stack(snapshot, privateCluster={"enabled": True}, vpc={"subnets": {"private": private}})
    assert stack["VPCEndpointSTS"]["SubnetIds"] == ["subnet-private-a", "subnet-private-b"]
    assert stack["VPCEndpointS3"]["RouteTableIds"] == ["rtb-private"]


@pytest.mark.parametrize(
    ("region", "registry", "tokens", "policy"),
    [
        ("cn-north-1", "cn.com.amazonaws", "cn.com.amazonaws", "arn:aws-cn:"),
        ("us-gov-west-1", "com.amazonaws", "com.amazonaws", "arn:aws-us-gov:"),
        ("us-iso-east-1", "gov.ic.c2s", "com.amazonaws", "arn:aws-iso:"),
        ("us-isob-east-1", "gov.sgov.sc2s", "com.amazonaws", "arn:aws-iso-b:"),
        ("eu-isoe-west-1", "uk.adc-e.cloud", "com.amazonaws", "arn:aws-iso-e:"),
        ("us-isof-south-1", "gov.ic.hci.csp", "com.amazonaws", "arn:aws-iso-f:"),
    ],
)
def test_each_partition_gets_its_own_service_names_and_arns(region, registry, tokens, policy):
    config = demo(
        metadata={"region": region},
        privateCluster={"enabled": True},
        managedNodeGroups=[{"name": "a", "privateNetworking": True}],
    )
    blueprint = build(config, offline(config, region))
    stack = resources(blueprint)
    assert stack["VPCEndpointECRAPI"]["ServiceName"] == f"{registry}.{region}.ecr.api"
    assert stack["VPCEndpointSTS"]["ServiceName"] == f"{tokens}.{region}.sts"
    assert stack["ServiceRole"]["ManagedPolicyArns"][0].startswith(policy)
    assert "arn:aws:" not in str(templates(blueprint))
    assert "addon/metrics-server" not in blueprint.items


def test_an_existing_subnet_is_found_by_its_range_or_by_its_zone_and_reach():
    subnets = {"private": {"us-west-2a": {}, "other": {"cidr": "10.0.16.0/20"}}, "public": {"us-west-2a": {}}}
    stack = cluster_stack(vpc={"id": "vpc-1", "subnets": subnets})
    assert stack["ControlPlane"]["ResourcesVpcConfig"]["SubnetIds"] == [
        "subnet-public-a",
        "subnet-private-a",
        "subnet-private-b",
    ]
    assert "VPC" not in stack


def test_a_range_that_no_subnet_has_is_refused_by_its_path():
    with pytest.raises(InvalidConfig, match=r"vpc.subnets.private.a fits no subnet in vpc-1"):
        cluster_stack(vpc={"id": "vpc-1", "subnets": {"private": {"a": {"cidr": "10.9.0.0/24"}}}})


def test_the_users_own_security_groups_take_the_place_of_ours():
    own = {
        "securityGroup": "sg-1",
        "sharedNodeSecurityGroup": "sg-2",
        "manageSharedNodeSecurityGroupRules": False,
    }
    stack = cluster_stack(vpc=EXISTING_VPC | own)
    assert set(stack) == {"ControlPlane", "ServiceRole"}
    assert stack["ControlPlane"]["ResourcesVpcConfig"]["SecurityGroupIds"] == ["sg-1"]


def test_a_node_group_on_an_outpost_extends_the_vpc_without_changing_its_exports():
    groups = [{"name": "edge", "outpostARN": OUTPOST, "instanceType": "m5.large", "privateNetworking": True}]
    config = demo(availabilityZones=TWO_ZONES, nodeGroups=groups)
    extended = templates(build(config, account(images=images_for(config))))["eksctl-demo-cluster"]
    plain = templates(build(demo(availabilityZones=TWO_ZONES), account()))["eksctl-demo-cluster"]
    subnet = extended["Resources"]["SubnetPrivateOUTPOSTUSWEST2A1"]["Properties"]
    assert (subnet["OutpostArn"], subnet["CidrBlock"]) == (OUTPOST, "192.168.160.0/19")
    assert extended["Resources"].items() >= plain["Resources"].items()
    assert extended["Outputs"].items() >= plain["Outputs"].items()


@pytest.mark.parametrize(("gateway", "target"), [("tgw-1", "TransitGatewayId"), ("vgw-1", "GatewayId")])
def test_every_private_subnet_gets_a_route_to_each_remote_range(gateway, target):
    remote = {
        "vpcGatewayID": gateway,
        "remoteNodeNetworks": [{"cidrs": ["10.8.0.0/16"]}],
        "remotePodNetworks": [{"cidrs": ["10.9.0.0/16"]}],
    }
    stack = cluster_stack(availabilityZones=TWO_ZONES, remoteNetworkConfig=remote)
    routes = {
        (r["RouteTableId"]["Ref"], r["DestinationCidrBlock"])
        for r in stack.values()
        if r.get(target) == gateway and "RouteTableId" in r
    }
    assert routes == {(f"PrivateRouteTableUSWEST2{z}", f"10.{n}.0.0/16") for z in "AB" for n in (8, 9)}


def test_taking_a_range_out_of_a_list_leaves_the_rules_and_routes_of_the_others_alone():
    def file(*ranges):
        remote = {"vpcGatewayID": "tgw-1", "remoteNodeNetworks": [{"cidrs": ranges}]}
        return demo(availabilityZones=TWO_ZONES, vpc={"extraCIDRs": ranges}, remoteNetworkConfig=remote)

    before = build(file("10.8.0.0/16", "10.9.0.0/16"), account())
    name = before.cluster_stack
    stack = replace(running().stacks[name], template=templates(before)[name])
    after = resources(build(file("10.9.0.0/16"), account(running(stacks={name: stack}))))
    kept = {id: each for id, each in resources(before).items() if "10.8.0.0/16" not in str(each)}
    assert {id: each for id, each in after.items() if id != "ControlPlane"} == kept
