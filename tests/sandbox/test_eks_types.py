import json

import pytest
from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

from kubewright.sandbox.cloudformation.resource import TYPES
from kubewright.sandbox.eks import types
from tests.support.eks import BareCluster, eventually

POLICY = "arn:aws:eks::aws:cluster-access-policy/AmazonEKS{}Policy"


@pytest.fixture
def base(sandbox):
    return BareCluster(sandbox)


def deploy(sandbox, verb, resources):
    """The stack's final status, and the reasons that its resources failed for."""
    client = sandbox.client("cloudformation")
    body = {name: {"Type": f"AWS::EKS::{name}", "Properties": stated} for name, stated in resources.items()}
    getattr(client, f"{verb}_stack")(StackName="s", TemplateBody=json.dumps({"Resources": body}))

    def ended():
        status = client.describe_stacks(StackName="s")["Stacks"][0]["StackStatus"]
        return not status.endswith("IN_PROGRESS") and status

    status, events = eventually(ended), client.describe_stack_events(StackName="s")["StackEvents"]
    return status, " ".join(
        e["ResourceStatusReason"] for e in events if e["ResourceStatus"].endswith("FAILED")
    )


def test_every_eks_type_that_cfn_lint_knows_is_modelled():
    known = {name for name in PROVIDER_SCHEMA_MANAGER.get_resource_types("us-east-1") if "::EKS::" in name}
    assert {name for name, kind in TYPES.items() if kind.__module__.startswith(types.__name__)} == known


def test_a_stack_of_every_type_is_created_changed_and_deleted_whole(sandbox, base):
    on = {"ClusterName": {"Ref": "Cluster"}}
    argo = {"AwsIdc": {"IdcInstanceArn": "arn:aws:sso:::instance/ssoins-1234567890abcdef"}}
    resources = {
        "Cluster": {
            "Name": "stacked",
            "RoleArn": base.described()["roleArn"],
            "ResourcesVpcConfig": {"SubnetIds": base.network.subnets},
            "AccessConfig": {"AuthenticationMode": "API"},
        },
        "Nodegroup": {
            **on,
            "NodegroupName": "web",
            "NodeRole": base.node_role,
            "Subnets": base.network.subnets,
            "Labels": {"Old": "1"},
        },
        "Addon": {**on, "AddonName": "kube-proxy"},
        "AccessEntry": {
            **on,
            "PrincipalArn": (person := base.role("person", "ec2")),
            "AccessPolicies": [{"PolicyArn": POLICY.format("View"), "AccessScope": {"Type": "cluster"}}],
        },
        "FargateProfile": {
            **on,
            "PodExecutionRoleArn": base.role("fargate", "eks-fargate-pods"),
            "Selectors": [{"Namespace": "a", "Labels": [{"Key": "K", "Value": "v"}]}],
        },
        "PodIdentityAssociation": {
            **on,
            "Namespace": "a",
            "ServiceAccount": "b",
            "RoleArn": base.role("pod", "pods.eks"),
        },
        "IdentityProviderConfig": {
            **on,
            "Type": "oidc",
            "Oidc": {"ClientId": "c", "IssuerUrl": "https://id.invalid"},
        },
        "Capability": {
            **on,
            "CapabilityName": "argo",
            "Type": "ARGOCD",
            "RoleArn": base.role("argo", "capabilities.eks"),
            "DeletePropagationPolicy": "RETAIN",
            "Configuration": {"ArgoCd": argo},
        },
        "CertificateAuthority": on,
    }
    before, eks = sandbox.inventory(), base.eks
    assert deploy(sandbox, "create", resources) == ("CREATE_COMPLETE", "")

    resources["Cluster"]["Version"] = "1.36"
    resources["Nodegroup"]["Labels"] = {"New": "2"}
    resources["Addon"]["ConfigurationValues"] = '{"mode": "ipvs"}'
    resources["AccessEntry"]["AccessPolicies"][0]["PolicyArn"] = POLICY.format("Edit")
    resources["PodIdentityAssociation"]["Tags"] = [{"Key": "team", "Value": "a"}]
    argo["RbacRoleMappings"] = [{"Role": "ADMIN", "Identities": [{"Id": "u", "Type": "SSO_USER"}]}]
    assert deploy(sandbox, "update", resources) == ("UPDATE_COMPLETE", "")
    here = {"clusterName": "stacked"}
    assert eks.describe_cluster(name="stacked")["cluster"]["version"] == "1.36"
    assert eks.describe_nodegroup(**here, nodegroupName="web")["nodegroup"]["labels"] == {"New": "2"}
    assert "ipvs" in eks.describe_addon(**here, addonName="kube-proxy")["addon"]["configurationValues"]
    held = eks.list_associated_access_policies(**here, principalArn=person)["associatedAccessPolicies"]
    assert [policy["policyArn"] for policy in held] == [POLICY.format("Edit")]
    capability = eks.describe_capability(**here, capabilityName="argo")["capability"]
    assert capability["configuration"]["argoCd"]["rbacRoleMappings"][0]["role"] == "ADMIN"

    sandbox.client("cloudformation").delete_stack(StackName="s")
    eventually(lambda: not sandbox.client("cloudformation").describe_stacks()["Stacks"])
    assert sandbox.inventory() == before


def test_a_node_groups_version_cannot_change_together_with_its_tags(sandbox, base):
    group = {
        "ClusterName": "bare",
        "NodeRole": base.node_role,
        "Subnets": base.network.subnets,
        "Version": "1.33",
    }
    deploy(sandbox, "create", {"Nodegroup": group})
    status, reasons = deploy(
        sandbox, "update", {"Nodegroup": {**group, "Version": "1.34", "Tags": {"a": "b"}}}
    )
    assert (status, "cannot be combined" in reasons) == ("UPDATE_ROLLBACK_COMPLETE", True)
    assert [machine["version"] for machine in base.machines()] == ["1.33"] * 2
