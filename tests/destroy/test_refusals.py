import json

import pytest

import kubewright
from kubewright.api.destroy import DestroyRefused
from kubewright.api.errors import Declined
from kubewright.errors import KubewrightError
from tests.destroy.accounts import (
    BARE,
    NODES,
    SMALL_VPC,
    create,
    delete_control_plane,
    differences,
    foreign_cluster,
    physical,
    writes,
)
from tests.support import litter
from tests.support.litter import Network, cluster_group, tag_list

EKSCTL_TAGS = {"alpha.eksctl.io/cluster-name": "prod", "eksctl.cluster.k8s.io/v1alpha1/cluster-name": "prod"}


def refusal(sandbox, error=DestroyRefused, **options):
    sandbox.control("clear_calls")
    with pytest.raises(error) as refused:
        kubewright.destroy("prod", delete_data=True, **options)
    assert writes(sandbox) == []
    return refused.value


def make_stack(sandbox, name, value, tags=None):
    resource = {"Type": "AWS::SQS::Queue", "Properties": {"Tags": [{"Key": "for", "Value": value}]}}
    cloudformation = sandbox.client("cloudformation")
    body = json.dumps({"Resources": {"Queue": resource}})
    cloudformation.create_stack(StackName=name, TemplateBody=body, Tags=tag_list(tags or {}))
    waiter = cloudformation.get_waiter("stack_create_complete")
    waiter.wait(StackName=name, WaiterConfig={"Delay": 0.05, "MaxAttempts": 600})


@pytest.mark.parametrize("tags", [None, EKSCTL_TAGS])
def test_nothing_is_written_when_terraform_made_the_cluster(sandbox, tags):
    network = Network.new(sandbox)
    foreign_cluster(sandbox, network, "prod", tags)
    litter.litter(network, "prod", cluster_group(sandbox, "prod"))

    refused = refusal(sandbox, skip_checks=["destroy-not-ours", "destroy-blocked"])

    assert "it has no stack eksctl-prod-cluster" in str(refused)


def test_nothing_is_written_when_another_cluster_took_the_name_of_ours(sandbox):
    network = Network.new(sandbox)
    create("prod", network.yaml + BARE)
    delete_control_plane(sandbox, "prod")
    foreign_cluster(sandbox, network, "prod", EKSCTL_TAGS)

    assert "not the one that stack eksctl-prod-cluster made" in str(refusal(sandbox))


def test_tags_alone_prove_nothing_when_there_is_no_cluster(sandbox):
    network = Network.new(sandbox)
    litter.litter(network, "prod", network.group("nodes"))
    litter.data(network, "prod")
    make_stack(sandbox, "eksctl-prod-queue", "untagged")
    make_stack(sandbox, "queue", "tagged", EKSCTL_TAGS)
    sandbox.control("clear_calls")

    plan = kubewright.destroy("prod", delete_data=True).plan

    assert plan.empty and len(plan.kept) == 3
    assert writes(sandbox) == []


@pytest.mark.parametrize("name", ["prod*", "", "../prod", "pr?d"])
def test_a_name_that_could_match_many_is_refused(name):
    with pytest.raises(KubewrightError, match="is not a cluster's name"):
        kubewright.destroy(name, region="us-west-2")


def test_deletion_protection_a_no_and_a_read_that_fails_each_stop_it_before_any_write(sandbox):
    create("prod", SMALL_VPC + BARE)
    refusal(sandbox, Declined, approve=lambda plan: False)
    for action in ("eks:DescribeCluster", "ec2:DescribeNetworkInterfaces", "cloudformation:ListImports"):
        sandbox.fault("deny", action=action)
        assert action in str(refusal(sandbox, KubewrightError))
        sandbox.control("clear_faults")

    create("prod", SMALL_VPC + BARE + "deletionProtection: true\n")
    assert "--no-deletion-protection" in str(refusal(sandbox, skip_checks=["destroy-protected"]))


def test_every_blocker_is_listed_before_any_write(sandbox):
    create("prod", SMALL_VPC + NODES)
    network = Network.of(sandbox, "prod")
    ours, role = (
        cluster_group(sandbox, "prod"),
        physical(sandbox, "eksctl-prod-nodegroup-web", "NodeInstanceRole"),
    )
    litter.litter(network, "prod", ours)

    database = network.group("database")
    network.allow(database, ours, 5432)
    interface = network.interface("RDSNetworkInterface", [database])
    bastion = network.instance([database], {"Name": "bastion"})
    network.balancer("by-hand", {"team": "web"}, target=network.target_group("by-hand", {"team": "web"}))
    guarded = network.elbv2.describe_load_balancers(Names=["k8s-api-prod"])["LoadBalancers"][0]
    network.elbv2.modify_load_balancer_attributes(
        LoadBalancerArn=guarded["LoadBalancerArn"],
        Attributes=[{"Key": "deletion_protection.enabled", "Value": "true"}],
    )
    subnet = network.ec2.create_subnet(VpcId=network.vpc, CidrBlock="192.168.255.0/24")["Subnet"]["SubnetId"]
    table = network.ec2.create_route_table(VpcId=network.vpc)["RouteTable"]["RouteTableId"]
    network.profile("borrowed", {"team": "web"}, role=role)
    make_stack(sandbox, "app", {"Fn::ImportValue": "eksctl-prod-cluster::VPC"})
    sandbox.client("eks").create_nodegroup(
        clusterName="prod",
        nodegroupName="console",
        subnets=[network.subnet],
        nodeRole=network.iam.get_role(RoleName=role)["Role"]["Arn"],
    )

    messages = [finding.message for finding in refusal(sandbox).findings]

    in_vpc = f"is in the cluster's VPC {network.vpc}."
    assert messages == sorted(
        [
            f"Instance {bastion} (bastion) {in_vpc}",
            f"Instance profile borrowed holds the cluster's role {role}.",
            f"Load balancer by-hand {in_vpc}",
            "Load balancer k8s-api-prod has deletion protection.",
            f"Network interface {interface} (RDSNetworkInterface) {in_vpc}",
            "Node group console is in none of the cluster's stacks.",
            f"Route table {table} {in_vpc}",
            f"Rule tcp 5432 from {ours} in {database} (database) names one of the cluster's security groups.",
            f"Security group {database} {in_vpc}",
            "Stack app imports eksctl-prod-cluster::VPC.",
            f"Subnet {subnet} {in_vpc}",
        ]
    )


def test_in_the_users_vpc_only_what_holds_the_clusters_groups_blocks(sandbox):
    network = Network.new(sandbox)
    database = network.group("database")
    network.interface("RDSNetworkInterface", [database])
    before = sandbox.inventory()
    create("prod", network.yaml + BARE)
    ours = cluster_group(sandbox, "prod")
    mount = network.interface("EFS mount target", [ours])

    (finding,) = refusal(sandbox).findings
    assert (
        finding.message
        == f"Network interface {mount} (EFS mount target) uses the cluster's security group {ours}."
    )

    network.ec2.delete_network_interface(NetworkInterfaceId=mount)
    kubewright.destroy("prod")
    assert differences(before, sandbox.inventory()) == {}


def test_a_skipped_blocker_is_never_deleted_and_fails_the_run_with_awss_reason(sandbox):
    create("prod", SMALL_VPC + BARE)
    network = Network.of(sandbox, "prod")
    interface = network.interface("RDSNetworkInterface")

    with pytest.raises(KubewrightError, match=f"{network.subnet}.* has dependencies"):
        kubewright.destroy("prod", skip_checks=["destroy-blocked"])

    network.ec2.delete_network_interface(NetworkInterfaceId=interface)
    kubewright.destroy("prod")
    assert sandbox.inventory() == {}
