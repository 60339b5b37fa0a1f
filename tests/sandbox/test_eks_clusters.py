import json
import ssl
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest

from tests.support.eks import BareCluster, eventually
from tests.support.refusal import refused

INVALID = "InvalidParameterException"
AUDIT = {"clusterLogging": [{"types": ["audit"], "enabled": True}]}


@pytest.fixture
def cluster(sandbox):
    return BareCluster(sandbox)


def delete(cluster):
    cluster.eks.delete_cluster(name=cluster.name)
    eventually(lambda: not cluster.eks.list_clusters()["clusters"])


def groups(sandbox):
    return [group["GroupId"] for group in sandbox.client("ec2").describe_security_groups()["SecurityGroups"]]


def test_a_cluster_holds_its_subnets_until_it_goes_and_leaves_its_log_group(sandbox, cluster):
    ec2, group = sandbox.client("ec2"), cluster.described()["resourcesVpcConfig"]["clusterSecurityGroupId"]
    cluster.configure(logging=AUDIT)
    with refused("DependencyViolation"):
        ec2.delete_subnet(SubnetId=cluster.network.subnets[1])
    assert group in groups(sandbox)
    delete(cluster)
    ec2.delete_subnet(SubnetId=cluster.network.subnets[1])
    assert group not in groups(sandbox)
    logs = sandbox.client("logs").describe_log_groups()["logGroups"]
    assert [log["logGroupName"] for log in logs] == ["/aws/eks/bare/cluster"]


def test_a_security_group_that_a_stray_interface_uses_outlives_the_cluster(sandbox, cluster):
    group = cluster.described()["resourcesVpcConfig"]["clusterSecurityGroupId"]
    sandbox.client("ec2").create_network_interface(SubnetId=cluster.network.subnets[0], Groups=[group])
    delete(cluster)
    assert group in groups(sandbox)


def test_a_cluster_that_eks_would_refuse_is_not_made(cluster):
    subnets = cluster.network.subnets
    good = {
        "name": "b",
        "roleArn": cluster.described()["roleArn"],
        "resourcesVpcConfig": {"subnetIds": subnets},
    }
    for change, words in [
        ({"version": "1.27"}, "unsupported Kubernetes version"),
        ({"roleArn": cluster.node_role}, "trusted entity"),
        ({"resourcesVpcConfig": {"subnetIds": subnets[:1]}}, "two different AZs"),
        ({"resourcesVpcConfig": {"subnetIds": subnets, "endpointPublicAccess": False}}, "cannot be false"),
        ({"resourcesVpcConfig": {"subnetIds": subnets, "publicAccessCidrs": ["10.1.0.0/16"]}}, "not allowed"),
        ({"kubernetesNetworkConfig": {"serviceIpv4Cidr": "10.0.0.0/20"}}, "overlaps"),
        ({"kubernetesNetworkConfig": {"ipFamily": "ipv6"}}, "no IPv6 CIDR"),
        ({"computeConfig": {"enabled": True}}, "fully enabled"),
        ({"encryptionConfig": [{"provider": {"keyArn": "nothing"}}]}, "not found"),
    ]:
        with refused(INVALID, words):
            cluster.eks.create_cluster(**good | change)
    assert cluster.eks.list_clusters()["clusters"] == ["bare"]


def test_an_expired_version_can_be_created_only_while_the_control_allows_it(sandbox):
    sandbox.control("oldest_version", version="1.27")
    cluster = BareCluster(sandbox, version="1.27")
    sandbox.control("oldest_version")
    assert cluster.add_group()["amiType"] == "AL2_x86_64"
    assert "1.27" not in [
        v["clusterVersion"] for v in cluster.eks.describe_cluster_versions()["clusterVersions"]
    ]


def test_updates_are_one_type_a_call_and_one_at_a_time(sandbox, cluster):
    with refused(INVALID, "Only one type"):
        cluster.configure(logging=AUDIT, deletionProtection=True)
    with refused(INVALID, "No changes needed"):
        cluster.configure(deletionProtection=False)
    sandbox.control("time_scale", scale=100, limits=False)
    first = cluster.eks.update_cluster_config(name="bare", logging=AUDIT, clientRequestToken="once")
    again = cluster.eks.update_cluster_config(name="bare", logging=AUDIT, clientRequestToken="once")
    assert again["update"]["id"] == first["update"]["id"]
    with refused("ResourceInUseException", "in progress"):
        cluster.configure(deletionProtection=True)
    sandbox.control("time_scale", scale=0)
    assert cluster.finished(first)["status"] == "Successful"
    assert cluster.described()["logging"]["clusterLogging"][0] == AUDIT["clusterLogging"][0]


def test_the_authentication_mode_moves_one_step_one_way(sandbox):
    cluster = BareCluster(sandbox, accessConfig={"authenticationMode": "CONFIG_MAP"})
    cluster.add_group(size=0)
    with refused("InvalidRequestException", "authentication mode"):
        cluster.call("list_access_entries")
    with refused(INVALID, "Unsupported authentication mode"):
        cluster.configure(accessConfig={"authenticationMode": "API"})
    cluster.configure(accessConfig={"authenticationMode": "API_AND_CONFIG_MAP"})
    names = [arn.rpartition("/")[2] for arn in cluster.call("list_access_entries")["accessEntries"]]
    assert names == ["AWSServiceRoleForAmazonEKS", "bare-node", "sandbox"]
    with refused(INVALID, "Unsupported authentication mode"):
        cluster.configure(accessConfig={"authenticationMode": "CONFIG_MAP"})


def test_an_upgrade_takes_one_minor_with_level_groups_and_passing_insights(sandbox, cluster):
    cluster.add_group(size=1)
    with refused(INVALID, "minor version update"):
        cluster.upgrade("1.36")
    sandbox.control("set_insight", cluster="bare")
    failing = cluster.call("list_insights", filter={"statuses": ["ERROR"]})["insights"]
    assert [(one["name"], one["kubernetesVersion"]) for one in failing] == [("Deprecated APIs", "1.35")]
    with refused("InvalidStateException", "Deprecated APIs"):
        cluster.upgrade("1.35")
    cluster.upgrade("1.35", force=True)
    with refused(INVALID, "['web'] must be updated"):
        cluster.upgrade("1.36", force=True)


def test_a_rollback_goes_only_to_the_version_upgraded_from(cluster):
    with refused(INVALID):
        cluster.upgrade("1.33")
    cluster.upgrade("1.35")
    assert cluster.upgrade("1.34")["type"] == "VersionRollback"
    assert cluster.described()["version"] == "1.34"


def test_protection_and_node_groups_each_stop_a_deletion(cluster):
    cluster.configure(deletionProtection=True)
    with refused("InvalidRequestException", "deletion protection"):
        delete(cluster)
    cluster.configure(deletionProtection=False)
    cluster.add_group(size=0)
    with refused("ResourceInUseException", "nodegroups attached"):
        delete(cluster)


def test_auto_mode_turns_on_whole_and_admits_its_nodes(cluster):
    compute = {"enabled": True, "nodePools": ["system"], "nodeRoleArn": cluster.node_role}
    with refused(INVALID, "fully enabled"):
        cluster.configure(computeConfig=compute)
    cluster.configure(
        computeConfig=compute,
        storageConfig={"blockStorage": {"enabled": True}},
        kubernetesNetworkConfig={"elasticLoadBalancing": {"enabled": True}},
    )
    assert (
        cluster.call("describe_access_entry", principalArn=cluster.node_role)["accessEntry"]["type"] == "EC2"
    )


def test_the_issuer_answers_over_https_and_iam_names_it_without_its_port(sandbox, cluster):
    issuer = cluster.described()["identity"]["oidc"]["issuer"]
    tls = ssl.create_default_context(cafile=sandbox.directory / "oidc" / "ca.pem")
    with urlopen(f"{issuer}/.well-known/openid-configuration", context=tls) as reply:
        assert json.load(reply)["issuer"] == issuer
    made = sandbox.client("iam").create_open_id_connect_provider(
        Url=issuer, ClientIDList=["sts.amazonaws.com"]
    )
    assert made["OpenIDConnectProviderArn"].endswith(f"oidc-provider/127.0.0.1{urlsplit(issuer).path}")
    provider = sandbox.client("iam").get_open_id_connect_provider(
        OpenIDConnectProviderArn=made["OpenIDConnectProviderArn"]
    )
    assert provider["Url"] == f"127.0.0.1{urlsplit(issuer).path}"


def test_remote_networks_must_not_overlap_the_vpc(cluster):
    with refused(INVALID, "overlaps"):
        cluster.configure(remoteNetworkConfig={"remoteNodeNetworks": [{"cidrs": ["10.0.128.0/20"]}]})
    remote = {"remoteNodeNetworks": [{"cidrs": ["10.80.0.0/16"]}]}
    cluster.configure(remoteNetworkConfig=remote)
    assert cluster.described()["remoteNetworkConfig"] == remote


def test_a_local_cluster_is_private_and_has_an_id_but_no_issuer(cluster):
    outposts = ["arn:aws:outposts:us-west-2:123456789012:outpost/op-0123456789abcdef0"]
    local = {
        "name": "local",
        "roleArn": cluster.role("local", "ec2"),
        "outpostConfig": {"outpostArns": outposts, "controlPlaneInstanceType": "m5.large"},
        "resourcesVpcConfig": {"subnetIds": cluster.network.subnets[:1], "endpointPrivateAccess": True},
    }
    with refused(INVALID, "only private"):
        cluster.eks.create_cluster(**local)
    local["resourcesVpcConfig"]["endpointPublicAccess"] = False
    cluster.eks.create_cluster(**local)
    eventually(lambda: cluster.eks.describe_cluster(name="local")["cluster"].get("id"))
    assert "identity" not in cluster.eks.describe_cluster(name="local")["cluster"]
