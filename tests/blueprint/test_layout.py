"""The names by which eksctl finds a cluster's parts. Changing one would strand a user who goes back."""

import pytest

from kubewright.blueprint.build import build
from kubewright.blueprint.graph import Stack
from kubewright.errors import InvalidConfig
from tests.support.described_account import account
from tests.support.exports import demo, templates

READER = {"attachPolicyARNs": ["arn:aws:iam::aws:policy/ReadOnlyAccess"]}
EVERYTHING = demo(
    metadata={"tags": {"team": "a"}},
    availabilityZones=["us-west-2a", "us-west-2b"],
    iam={
        "withOIDC": True,
        "serviceAccounts": [{"metadata": {"name": "reader", "namespace": "apps"}, **READER}],
        "podIdentityAssociations": [
            {"namespace": "apps", "serviceAccountName": "dns", "wellKnownPolicies": {"externalDNS": True}}
        ],
    },
    addons=[{"name": "aws-ebs-csi-driver", "useDefaultPodIdentityAssociations": True}],
    accessConfig={"accessEntries": [{"principalARN": "arn:aws:iam::111122223333:role/role-1"}]},
    capabilities=[{"name": "kro", "type": "KRO"}],
    fargateProfiles=[{"name": "jobs", "selectors": [{"namespace": "jobs"}]}],
    managedNodeGroups=[{"name": "web"}],
)


@pytest.fixture(scope="module")
def blueprint():
    return build(EVERYTHING, account())


def test_each_stack_has_eksctls_name_and_its_own_tags(blueprint):
    common = {
        "alpha.eksctl.io/cluster-name": "demo",
        "eksctl.cluster.k8s.io/v1alpha1/cluster-name": "demo",
        "alpha.eksctl.io/eksctl-version": "0.230.0",
        "team": "a",
    }
    own = {}
    for stack in blueprint.of(Stack):
        assert common.items() <= stack.tags.items()
        tags = {k.removeprefix("alpha.eksctl.io/"): v for k, v in stack.tags.items() if k not in common}
        own[stack.name.removeprefix("eksctl-demo-")] = tags
    assert own.pop("nodegroup-web").items() >= {"nodegroup-name": "web", "nodegroup-type": "managed"}.items()
    assert own == {
        "cluster": {"cluster-oidc-enabled": "true"},
        "addon-iamserviceaccount-apps-reader": {"iamserviceaccount-name": "apps/reader"},
        "addon-vpc-cni": {"addon-name": "vpc-cni"},
        "addon-aws-ebs-csi-driver-podidentityrole-controller": {
            "addon-name": "aws-ebs-csi-driver",
            "addon-podidentityassociation-name": "/controller",
        },
        "podidentityrole-apps-dns": {"podidentityassociation-name": "apps/dns"},
        "accessentry-AGJ6A7BJC5H4IT6QWP3RWI6UFFBSR62E": {},
        "capability-NKAWFE6HW7Z2FCVYPGBMPC33A2VXGMVU": {"capability-name": "kro"},
        "capability-role-NKAWFE6HW7Z2FCVYPGBMPC33A2VXGMVU": {"iam-role-for-capability": "kro"},
    }


def test_the_clusters_stack_has_eksctls_logical_ids(blueprint):
    def zoned(*stems):
        return {f"{stem}USWEST2{letter}" for stem in stems for letter in "AB"}

    by_type = {}
    for id, body in templates(blueprint)["eksctl-demo-cluster"]["Resources"].items():
        by_type.setdefault(body["Type"].removeprefix("AWS::"), set()).add(id)
    assert by_type == {
        "EKS::Cluster": {"ControlPlane"},
        "IAM::Role": {"ServiceRole", "FargatePodExecutionRole"},
        "EC2::VPC": {"VPC"},
        "EC2::InternetGateway": {"InternetGateway"},
        "EC2::VPCGatewayAttachment": {"VPCGatewayAttachment"},
        "EC2::EIP": {"NATIP"},
        "EC2::NatGateway": {"NATGateway"},
        "EC2::Subnet": zoned("SubnetPublic", "SubnetPrivate"),
        "EC2::RouteTable": {"PublicRouteTable", *zoned("PrivateRouteTable")},
        "EC2::Route": {"PublicSubnetRoute", *zoned("NATPrivateSubnetRoute")},
        "EC2::SubnetRouteTableAssociation": zoned(
            "RouteTableAssociationPublic", "RouteTableAssociationPrivate"
        ),
        "EC2::SecurityGroup": {"ControlPlaneSecurityGroup", "ClusterSharedNodeSecurityGroup"},
        "EC2::SecurityGroupIngress": {
            "IngressInterNodeGroupSG",
            "IngressDefaultClusterToNodeSG",
            "IngressNodeToDefaultClusterSG",
        },
    }


def test_the_clusters_stack_exports_what_eksctls_node_groups_import(blueprint):
    outputs = templates(blueprint)["eksctl-demo-cluster"]["Outputs"]
    exported = """ARN ClusterSecurityGroupId Endpoint FargatePodExecutionRoleARN SecurityGroup ServiceRoleARN
        SharedNodeSecurityGroup SubnetsPrivate SubnetsPublic VPC"""
    assert {name: output.get("Export") for name, output in outputs.items()} == {
        **{name: {"Name": {"Fn::Sub": f"${{AWS::StackName}}::{name}"}} for name in exported.split()},
        **dict.fromkeys(("CertificateAuthorityData", "ClusterStackName", "FeatureNATMode")),
    }


def test_a_roles_stack_has_role1_as_resource_and_output(blueprint):
    document = templates(blueprint)["eksctl-demo-podidentityrole-apps-dns"]
    assert set(document["Resources"]) == {
        "Role1",
        "PolicyExternalDNSChangeSet",
        "PolicyExternalDNSHostedZones",
    }
    assert document["Outputs"] == {"Role1": {"Value": {"Fn::GetAtt": ["Role1", "Arn"]}}}


def test_roles_that_need_nothing_of_the_cluster_do_not_wait_for_it(blueprint):
    free = {
        stack.name.removeprefix("eksctl-demo-") for stack in blueprint.of(Stack) if not blueprint.needs(stack)
    }
    assert free == {
        "cluster",
        "addon-aws-ebs-csi-driver-podidentityrole-controller",
        "podidentityrole-apps-dns",
        "capability-role-NKAWFE6HW7Z2FCVYPGBMPC33A2VXGMVU",
    }


def test_a_service_account_with_a_dot_gets_a_stack_name_that_cloudformation_takes():
    accounts = [{"metadata": {"name": "a.b"}, **READER}]
    blueprint = build(demo(iam={"withOIDC": True, "serviceAccounts": accounts}), account())
    stack = blueprint.items["eksctl-demo-addon-iamserviceaccount-default-a-b"]
    assert stack.tags["alpha.eksctl.io/iamserviceaccount-name"] == "default/a.b"


def test_two_service_accounts_that_would_share_a_stack_are_refused_by_name():
    accounts = [{"metadata": {"namespace": n, "name": a}, **READER} for n, a in (("a-b", "c"), ("a", "b-c"))]
    with pytest.raises(InvalidConfig, match="serviceaccount/a/b-c and serviceaccount/a-b/c would both have"):
        build(demo(iam={"withOIDC": True, "serviceAccounts": accounts}), account())
