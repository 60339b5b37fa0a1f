import base64

import pytest

from tests.support.eks import BareCluster
from tests.support.network import node_image
from tests.support.refusal import refused

INVALID = "InvalidParameterException"


@pytest.fixture
def cluster(sandbox):
    return BareCluster(sandbox)


def template(sandbox, name="web", **data):
    sandbox.client("ec2").create_launch_template(LaunchTemplateName=name, LaunchTemplateData=data)
    return {"name": name}


def test_a_group_has_real_instances_and_takes_all_that_it_made_with_it(sandbox, cluster):
    before = sandbox.inventory()
    group = cluster.add_group(labels={"tier": "web"}, instanceTypes=["m5.large"])
    assert (group["status"], group["releaseVersion"][:5]) == ("ACTIVE", "1.34.")
    assert [(m["ready"], m["labels"]["tier"]) for m in cluster.machines()] == [(True, "web")] * 2
    cluster.delete_group()
    assert [(end["group"], end["drained"]) for end in cluster.node_ends()] == [("web", True)] * 2
    assert sandbox.inventory() == before


def test_auto_scaling_ends_a_node_undrained_and_eks_reports_the_new_size(sandbox, cluster):
    name = cluster.add_group()["resources"]["autoScalingGroups"][0]["name"]
    sandbox.client("autoscaling").set_desired_capacity(AutoScalingGroupName=name, DesiredCapacity=1)
    assert [end["drained"] for end in cluster.node_ends()] == [False]
    assert cluster.settled("nodegroup", nodegroupName="web")["scalingConfig"]["desiredSize"] == 1
    with refused(INVALID, "Minimum capacity 2"):
        cluster.update_group("config", scalingConfig={"minSize": 2})


def test_a_group_keeps_its_template_version_until_told(sandbox, cluster):
    cluster.add_group(launchTemplate=template(sandbox, InstanceType="m5.large") | {"version": "$Latest"})
    data = {"InstanceType": "c5.large"}
    sandbox.client("ec2").create_launch_template_version(LaunchTemplateName="web", LaunchTemplateData=data)

    def types():
        return [machine["labels"]["node.kubernetes.io/instance-type"] for machine in cluster.machines()]

    cluster.update_group("config", scalingConfig={"desiredSize": 3})
    assert types() == ["m5.large"] * 3
    cluster.update_group("version", launchTemplate={"name": "web", "version": "2"})
    assert types() == ["c5.large"] * 3
    assert [end["drained"] for end in cluster.node_ends()] == [True] * 3
    group = cluster.settled("nodegroup", nodegroupName="web")
    assert (group["launchTemplate"]["version"], group["scalingConfig"]["maxSize"]) == ("2", 4)


def test_nodes_follow_the_control_plane_only_by_an_update_of_their_own(cluster):
    cluster.add_group(size=1, amiType="BOTTLEROCKET_ARM_64", instanceTypes=["m6g.large"])
    cluster.upgrade("1.35")
    assert [machine["version"] for machine in cluster.machines()] == ["1.34"]
    cluster.update_group("version")
    assert [machine["version"] for machine in cluster.machines()] == ["1.35"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"routed": False}, "no route"), ({"bootstrapSelfManagedAddons": False}, "no CNI")],
)
def test_a_group_fails_when_its_nodes_could_not_be_ready(sandbox, settings, words):
    group = BareCluster(sandbox, **settings).add_group(size=1)
    assert group["status"] == "CREATE_FAILED"
    assert words in group["health"]["issues"][0]["message"]


def test_a_group_that_eks_would_refuse_is_not_made(sandbox, cluster):
    custom = template(sandbox, ImageId=node_image(sandbox), InstanceType="m5.large")
    for params, words in [
        ({"instanceTypes": ["m6g.large"]}, "not a valid instance type"),
        ({"instanceTypes": ["m99.large"]}, "do not exist"),
        ({"amiType": "AL2_x86_64"}, "1.32 or earlier"),
        ({"releaseVersion": "1.33.2-20260101"}, "not valid for kubernetes version"),
        ({"version": "1.35"}, "does not fit"),
        ({"labels": {"kubernetes.io/role": "web"}}, "reserved prefixes"),
        ({"launchTemplate": custom, "version": "1.34"}, "has an image id"),
        ({"launchTemplate": custom, "diskSize": 30}, "within the launch template"),
        ({"launchTemplate": custom, "instanceTypes": ["c5.large"]}, "at the same time"),
    ]:
        with refused(INVALID, words):
            cluster.add_group(**params)
    assert cluster.call("list_nodegroups")["nodegroups"] == []


def test_user_data_that_is_not_mime_fails_an_amazon_linux_group(sandbox, cluster):
    script = base64.b64encode(b"#!/bin/bash\necho hello").decode()
    group = cluster.add_group(launchTemplate=template(sandbox, UserData=script))
    assert group["health"]["issues"][0]["code"] == "Ec2LaunchTemplateInvalidConfiguration"


def test_a_shared_role_keeps_its_access_until_its_last_group_goes(cluster):
    cluster.add_group("a", size=1)
    cluster.add_group("b", size=1)
    cluster.delete_group("a")
    assert [machine["ready"] for machine in cluster.machines()] == [True]
    cluster.delete_group("b")
    assert cluster.node_role not in cluster.call("list_access_entries")["accessEntries"]


def test_nodes_with_no_way_out_join_through_vpc_endpoints(sandbox):
    cluster = BareCluster(sandbox, routed=False)
    cluster.configure(resourcesVpcConfig={"endpointPrivateAccess": True})
    for service in ("ec2", "ecr.api", "ecr.dkr", "s3"):
        sandbox.client("ec2").create_vpc_endpoint(
            VpcId=cluster.network.vpc,
            ServiceName=f"com.amazonaws.us-west-2.{service}",
            VpcEndpointType="Interface",
            SubnetIds=cluster.network.subnets,
        )
    assert cluster.add_group(size=1)["status"] == "ACTIVE"
