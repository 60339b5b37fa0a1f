import pytest

from tests.support.eks import BareCluster
from tests.support.refusal import refused

INVALID = "InvalidParameterException"
VIEW = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"


@pytest.fixture
def cluster(sandbox):
    return BareCluster(sandbox)


def test_coredns_is_degraded_until_there_is_a_node_that_it_tolerates(sandbox, cluster):
    def status():
        return cluster.settled("addon", addonName="coredns")["status"]

    cluster.call("create_addon", addonName="coredns")
    cluster.add_group("gpu", size=1, taints=[{"key": "gpu", "effect": "NO_SCHEDULE"}])
    assert status() == "DEGRADED"
    cluster.add_group(size=1)
    assert status() == "ACTIVE"
    sandbox.control("set_addon_health", cluster="bare", addon="coredns")
    assert status() == "DEGRADED"


def test_an_addon_takes_only_a_fitting_version_and_settings_in_its_schema(sandbox, cluster):
    for params, words in [
        ({"addonName": "nothing"}, "not supported in 1.34"),
        ({"addonName": "kube-proxy", "addonVersion": "v1.35.0-eksbuild.1"}, "not supported"),
        ({"addonName": "coredns", "configurationValues": "replicas: 3"}, "schema validation"),
        ({"addonName": "vpc-cni", "configurationValues": '{"env": {"A": true}}'}, "schema validation"),
    ]:
        with refused(INVALID, words):
            cluster.call("create_addon", **params)
    default = cluster.call("create_addon", addonName="vpc-cni")["addon"]["addonVersion"]
    sandbox.control("publish_addon_version", addon="vpc-cni", version="v1.30.0-eksbuild.1")
    offered = cluster.eks.describe_addon_versions(addonName="vpc-cni", kubernetesVersion="1.34")["addons"][0]
    assert offered["addonVersions"][0]["addonVersion"] == "v1.30.0-eksbuild.1"
    assert [
        v["addonVersion"] for v in offered["addonVersions"] if v["compatibilities"][0]["defaultVersion"]
    ] == [default]


def test_an_addon_owns_its_pod_identity(cluster):
    identity = {"serviceAccount": "aws-node", "roleArn": cluster.role("cni", "pods.eks")}
    cluster.call("create_addon", addonName="vpc-cni", podIdentityAssociations=[identity])
    cluster.settled("addon", addonName="vpc-cni")
    (association,) = cluster.call("list_pod_identity_associations")["associations"]
    with refused("InvalidRequestException", "managed by"):
        cluster.call("delete_pod_identity_association", associationId=association["associationId"])
    with refused("ResourceInUseException"):
        cluster.call("create_pod_identity_association", namespace="kube-system", **identity)
    cluster.call("delete_addon", addonName="vpc-cni")
    assert cluster.settled("addon", addonName="vpc-cni") is None
    assert cluster.call("list_pod_identity_associations")["associations"] == []


def test_access_entries_follow_eks_rules(sandbox, cluster):
    with refused("ResourceInUseException"):
        cluster.call("create_access_entry", principalArn=sandbox.client("sts").get_caller_identity()["Arn"])
    with refused(INVALID, "invalid principal"):
        cluster.call("create_access_entry", principalArn=f"{cluster.node_role}-not")
    with refused(INVALID, "system:"):
        cluster.call(
            "create_access_entry", principalArn=cluster.node_role, kubernetesGroups=["system:masters"]
        )
    cluster.call("create_access_entry", principalArn=cluster.node_role, type="EC2_LINUX")
    with refused(INVALID, "STANDARD"):
        cluster.call(
            "associate_access_policy",
            principalArn=cluster.node_role,
            policyArn=VIEW,
            accessScope={"type": "cluster"},
        )


def test_a_new_role_is_unknown_during_iams_delay(sandbox, cluster):
    sandbox.fault("iam_delay", times=1)
    role = cluster.role("late", "ec2")
    with refused(INVALID, "invalid principal"):
        cluster.call("create_access_entry", principalArn=role)
    assert cluster.call("create_access_entry", principalArn=role)["accessEntry"]["type"] == "STANDARD"


def test_fargate_profiles_change_one_at_a_time(sandbox, cluster):
    params = {
        "podExecutionRoleArn": cluster.role("pods", "eks-fargate-pods"),
        "selectors": [{"namespace": "a"}],
    }
    sandbox.control("time_scale", scale=100, limits=False)
    cluster.call("create_fargate_profile", fargateProfileName="a", **params)
    with refused("ResourceInUseException", "CREATING"):
        cluster.call("create_fargate_profile", fargateProfileName="b", **params)
    sandbox.control("time_scale", scale=0)
    assert cluster.settled("fargate_profile", fargateProfileName="a")["subnets"] == cluster.network.subnets


def test_tags_belong_to_the_part_that_the_arn_names(cluster):
    arn = cluster.call("create_addon", addonName="kube-proxy", tags={"a": "1", "b": "2"})["addon"]["addonArn"]
    cluster.eks.untag_resource(resourceArn=arn, tagKeys=["a"])
    cluster.eks.tag_resource(resourceArn=cluster.described()["arn"], tags={"c": "3"})
    assert cluster.eks.list_tags_for_resource(resourceArn=arn)["tags"] == {"b": "2"}
    assert cluster.described()["tags"] == {"c": "3"}
    with refused(INVALID, "aws:"):
        cluster.eks.tag_resource(resourceArn=arn, tags={"aws:mine": "1"})
