"""The controller's IAM policy, tried as IAM would try a request."""

import json
from fnmatch import fnmatchcase

import pytest

from kubewright.blueprint.build import build
from kubewright.karpenter import VERSIONS
from kubewright.snapshot.types import Account, Snapshot
from tests.support.exports import demo, resources
from tests.support.shared import SHARED, needs_shared

ACCOUNT = "123456789012"
OWN = {
    "KarpenterNodeRole": "iam::{account}:role/nodes-{cluster}",
    "KarpenterInterruptionQueue": "sqs:{region}:{account}:{cluster}",
}


def policies(version, name="demo", region="us-west-2", partition="aws", **karpenter):
    config = demo(
        metadata={"name": name, "region": region},
        availabilityZones=[region + "a", region + "b"],
        karpenter={"version": version, **karpenter},
    )
    blueprint = build(config, Snapshot(Account(region, partition)))
    made = [each for each in resources(blueprint, "karpenter").values() if "ManagedPolicyName" in each]

    def plain(value):
        match value:
            case {"Ref": "AWS::AccountId"}:
                return ACCOUNT
            case {"Fn::GetAtt": [id, "Arn"]}:
                return f"arn:{partition}:" + OWN[id].format(account=ACCOUNT, region=region, cluster=name)
            case {"Fn::Join": ["", parts]}:
                return "".join(map(plain, parts))
            case dict():
                return {key: plain(item) for key, item in value.items()}
        return [plain(item) for item in value] if isinstance(value, list) else value

    return [plain(each["PolicyDocument"]) for each in made]


def statements(version, **karpenter):
    return [each for document in policies(version, **karpenter) for each in document["Statement"]]


def listed(value):
    return value if isinstance(value, list) else [value]


def holds(test, wanted, given):
    if given is None:
        return test.endswith("IfExists") or test.startswith("ForAllValues")
    matches = fnmatchcase if test == "StringLike" else str.__eq__
    return all(any(matches(each, pattern) for pattern in listed(wanted)) for each in listed(given))


def allowed(policy, action, resource, context):
    return any(
        action in statement["Action"]
        and any(fnmatchcase(resource, pattern) for pattern in listed(statement["Resource"]))
        and all(
            holds(test, wanted, context.get(key))
            for test, keys in statement.get("Condition", {}).items()
            for key, wanted in keys.items()
        )
        for statement in policy
    )


def request(action, cluster="demo", region="us-west-2"):
    """What Karpenter sends for this action, when it acts for that cluster."""
    service, verb = action.split(":")
    eks = f"arn:aws:eks:{region}:{ACCOUNT}:cluster/{cluster}"
    tags = {f"kubernetes.io/cluster/{cluster}": "owned", "eks:eks-cluster-name": cluster}
    context = {"aws:RequestedRegion": region, "arc-zonal-shift:ResourceIdentifier": eks}
    if "InstanceProfile" in verb and verb != "ListInstanceProfiles":
        resource = f"arn:aws:iam::{ACCOUNT}:instance-profile/karpenter/{region}/{cluster}/1/{cluster}_1"
        tags |= {"karpenter.k8s.aws/ec2nodeclass": "default", "topology.kubernetes.io/region": region}
    elif service == "ec2" and not verb.startswith("Describe"):
        kind = "launch-template" if "LaunchTemplate" in verb else "fleet" if "Fleet" in verb else "instance"
        resource = f"arn:aws:ec2:{region}:{ACCOUNT}:{kind}/1"
        tags["karpenter.sh/nodepool"] = "default"
        context |= {"ec2:CreateAction": "CreateFleet", "aws:TagKeys": list(tags)}
    else:
        context["iam:PassedToService"] = "ec2.amazonaws.com"
        resource = {
            "iam:PassRole": f"arn:aws:iam::{ACCOUNT}:role/nodes-{cluster}",
            "eks:DescribeCluster": eks,
            "ssm:GetParameter": f"arn:aws:ssm:{region}::parameter/aws/service/eks/image_id",
        }.get(action, f"arn:aws:sqs:{region}:{ACCOUNT}:{cluster}" if service == "sqs" else "*")
    for kind in ("Request", "Resource"):
        context |= {f"aws:{kind}Tag/{key}": value for key, value in tags.items()}
    return action, resource, context


def published(version):
    return (SHARED / "karpenter" / version / "controller-actions.txt").read_text().split()


@needs_shared
@pytest.mark.parametrize("version", VERSIONS)
def test_the_policy_allows_each_published_action_for_this_cluster_only(version):
    policy, actions = statements(version), published(version)
    assert [action for action in actions if not allowed(policy, *request(action))] == []
    granted = {action for statement in policy for action in statement["Action"]}
    assert granted - set(actions) == {"iam:CreateServiceLinkedRole"}

    unscoped = {"iam:GetInstanceProfile", "iam:ListInstanceProfiles", "pricing:GetProducts"} & granted
    regional = {action for action in actions if action.startswith(("ec2:Describe", "ssm:"))}
    for_another = {action for action in actions if allowed(policy, *request(action, cluster="other"))}
    elsewhere = {action for action in actions if allowed(policy, *request(action, region="eu-west-1"))}
    assert for_another == unscoped | regional
    assert elsewhere == unscoped | {"iam:PassRole"}


def test_the_policies_fit_iam_with_the_longest_name():
    roles = [f"the-nodes-of-team-{number}" for number in range(20)]
    made = policies(VERSIONS[-1], "c" * 100, "cn-northwest-1", "aws-cn", extraNodeRoles=roles)
    assert max(len(json.dumps(document, separators=(",", ":"))) for document in made) <= 6144


def test_the_role_of_a_class_may_be_given_to_nodes():
    policy = statements("1.14", nodeClasses=[{"name": "gpu", "spec": {"role": "gpu-nodes"}}])
    action, _, context = request("iam:PassRole")
    roles = ("gpu-nodes", "team/gpu-nodes", "admin")
    verdicts = [allowed(policy, action, f"arn:aws:iam::{ACCOUNT}:role/{role}", context) for role in roles]
    assert verdicts == [True, True, False]
