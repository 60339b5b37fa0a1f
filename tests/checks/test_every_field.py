"""No field is ignored: each property of eksctl's schema changes what is built, or a finding names it."""

import copy
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest
import yaml

from kubewright.blueprint.build import build
from kubewright.checks import check
from kubewright.config import ClusterConfig
from kubewright.errors import InvalidConfig
from kubewright.snapshot.offline import offline
from tests.support.described_account import OTHER_OUTPOST, OUTPOST, PUBLIC_KEY, account, images_for
from tests.support.eksctl_schema import properties
from tests.support.shared import needs_shared

pytestmark = needs_shared


class Beside:
    """A value that is valid only along with a change to its neighbours."""

    def __init__(self, value, **neighbours):
        self.value, self.neighbours = value, neighbours


IAM = "arn:aws:iam::123456789012"
POLICY = {"Statement": [{"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": "*"}]}
# Values to try, by a pattern for the end of the path. Other properties get one by their type.
VALUES = {
    r"overrideBootstrapCommand": ["apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {}"],
    r"policyARNs": [[f"{IAM}:policy/new"]],
    r"Boundary(ARN)?": [f"{IAM}:policy/new"],
    r"roleARN|principalARN|\.arn": [f"{IAM}:role/new"],
    r"policyARN": ["arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy"],
    r"instanceProfileARN": [f"{IAM}:instance-profile/new"],
    r"keyARN|volumeKmsKeyID": ["arn:aws:kms:us-west-2:123456789012:key/new"],
    r"outpostARN": [OUTPOST, OTHER_OUTPOST],
    r"GroupARN|InstanceArn": ["arn:aws:resource-groups:us-west-2:123456789012:group/new"],
    r"targetGroupARNs": [["arn:aws:elasticloadbalancing:us-west-2:123456789012:targetgroup/new/1"]],
    r"attachPolicy|permissionPolicy": [POLICY],
    r"\.policy|configurationValues": ['{"new": 1}'],
    r"metadata\.version": ["1.33"],
    r"karpenter\.version": ["1.13.1"],
    r"launchTemplate\.version": ["7"],
    r"addons\.version": ["latest"],
    r"addons\.name": ["aws-efs-csi-driver"],
    r"releaseVersion": ["1.34.1-20260101"],
    r"region": ["eu-west-1"],
    r"availabilityZones": [["us-west-2b"], ["us-west-2a", "us-west-2d"]],
    r"localZones": [["us-west-2-lax-1a"]],
    r"\.az": ["us-west-2c"],
    r"private\.\*\.id": ["subnet-private-c"],
    r"public\.\*\.id": ["subnet-public-c"],
    r"\*\.cidr": ["10.0.96.0/20"],
    r"\.subnets": [["subnet-public-a"], ["subnet-private-a"]],
    r"controlPlaneSubnetIDs": [["subnet-private-a", "subnet-private-c"]],
    r"vpc\.cidr|serviceIPv4CIDR": ["172.16.0.0/16"],
    r"\.cidrs|extraCIDRs": [["172.16.0.0/16"]],
    r"publicAccessCIDRs": [["203.0.113.0/24"]],
    r"ipv6Cidr|serviceIPv6CIDR": ["2001:db8:2::/56"],
    r"extraIPv6CIDRs": [["2001:db8:2::/56"]],
    r"vpcGatewayID": ["tgw-new"],
    r"hostnameType": ["resource-name"],
    r"\.provider": [Beside("IRA", caBundleCert="new")],
    r"authenticationMode": ["API"],
    r"accessEntries\.type": ["EC2_LINUX"],
    r"accessScope\.type": [Beside("cluster", namespaces=[])],
    r"capabilities\.type": ["ACK"],
    r"identities\.type": ["SSO_GROUP"],
    r"\.role": ["ADMIN"],
    r"\.account": ["222222222222"],
    r"issuerURL": ["https://new.example.com"],
    r"resolveConflicts": ["PRESERVE"],
    r"enableTypes": [["audit"]],
    r"logRetentionInDays": [30],
    r"timeoutMinutes": [180],
    r"nodePools": [["system"]],
    r"additionalEndpointServices": [["autoscaling"]],
    r"spreadLevel": ["rack"],
    r"instanceType": ["m5.xlarge"],
    r"instanceTypes": [["m5.xlarge", "c5.large"]],
    r"\.ami": ["ami-new"],
    r"publicKey": [PUBLIC_KEY],
    r"publicKeyPath": ["key.pub"],
    r"\.effect": ["NoExecute"],
    r"repairAction": ["Reboot"],
    r"asgSuspendProcesses": [["AZRebalance"]],
    r"volumeIOPS": [4000],
    r"volumeThroughput": [200],
    r"maxInstanceLifetime": [90_000],
    r"vCPUs": [2, 4],
    r"gpus|neuron_devices": [1],
    r"memory": ["4GiB"],
    r"Selector\.(allow|deny)": ["^m5"],
    r"clusterDNS": ["169.254.20.10"],
    r"cpuCredits": ["unlimited"],
    r"Preference": ["open"],
    r"marketType": ["capacity-block"],
    r"spotAllocationStrategy": ["capacity-optimized"],
    r"containerRuntime": ["containerd"],
}
BY_TYPE = {
    "boolean": [True, False],
    "integer": [3],
    "number": [0.5],
    "array": [["new"]],
    "object": [{"new": "a"}],
}


def name_of(path):
    return ".".join(step for step in path if step != "[]")


def values_for(path, schema):
    for pattern, values in VALUES.items():
        if re.search(f"({pattern})$", name_of(path), re.IGNORECASE):
            return values
    return schema.get("enum", [])[:3] * (len(schema.get("enum", [])) > 1) or BY_TYPE.get(
        schema.get("type"), ["new"]
    )


def with_value(data, path, value):
    """A copy with the property set in each list's first entry, and its path; None if a list is empty."""
    data = node = copy.deepcopy(data)
    field = ""
    for step, following in zip(path, (*path[1:], None), strict=True):
        if step in ("[]", "*") and not node:
            return None
        key = 0 if step == "[]" else next(iter(node)) if step == "*" else step
        field += "[0]" if step == "[]" else f".{key}"
        if following is None:
            node.update({key: value.value, **value.neighbours} if isinstance(value, Beside) else {key: value})
        else:
            node = node[key] if step == "[]" else node.setdefault(key, {})
    return data, field[1:]


def outcome(data):
    """The blueprint, or None if the file is refused, and the fields that findings name."""
    try:
        config = ClusterConfig.from_data(data)
        region = config.metadata.region
        snapshot = offline(config, region) if region else account(images=images_for(config))
        findings = check(config, snapshot)
        refused = any(finding.severity == "error" for finding in findings)
        return None if refused else build(config, snapshot), findings
    except InvalidConfig as error:
        return None, error.findings


def try_in(setting, before, path, schema):
    """What the values do: `builds`, `warned`, `refused` or `ignored`; nothing if it has no place."""
    results = set()
    for value in values_for(path, schema):
        data, field = with_value(setting, path, value) or (setting, "")
        if data == setting:
            continue
        after, findings = outcome(data)
        if after is not None and after != before:
            return {"builds"}
        named = [finding for finding in findings if finding.field and field.startswith(finding.field)]
        if after is None:
            results.add("refused")
        elif any(finding.id in ("no-effect", "needs-oidc") for finding in named):
            results.add("warned")
        else:
            results.add("ignored")
    # Of true and false, one may well be the default.
    return results - {"ignored"} or results


@cache
def results():
    found = defaultdict(lambda: defaultdict(list))
    for number, setting in enumerate(
        yaml.safe_load(Path(__file__).with_name("settings.yaml").read_text()), 1
    ):
        tries = tuple(setting.pop("tries"))
        setting["metadata"] = {"name": "demo"}
        before, findings = outcome(setting)
        assert before or tries == ("gitops",), (number, findings)
        for path, schema in properties().items():
            if name_of(path).startswith(tries):
                for result in try_in(setting, before, path, schema):
                    found[name_of(path)][result].append(number)
    return found


# With one value allowed there is nothing to change, so any other must be refused.
ONE_VALUE = {
    "apiVersion",
    "kind",
    "identityProviders.type",
    "capabilities.deletePropagationPolicy",
    "iamIdentityMappings.serviceName",
    "nodeGroups.asgMetricsCollection.granularity",
}
# The two kinds of group share their fields in the schema; eksctl refuses these on a managed one.
NOT_FOR_MANAGED = {
    f"managedNodeGroups.{key}"
    for key in (
        "iam.instanceProfileARN",
        "outpostARN",
        "securityGroups.withLocal",
        "securityGroups.withShared",
    )
}
GITOPS = {"gitops.flux.flags", "gitops.flux.gitProvider"}
GUARD = "iamIdentityMappings.noDuplicateARNs"
# eksctl reads these and builds nothing from them.
INERT = {
    "metadata.annotations",
    "kubernetesNetworkConfig.serviceIPv6CIDR",
    "karpenter.createServiceAccount",
    "fargateProfiles.status",
    *(f"iam.serviceAccounts.status.{key}" for key in ("capabilities", "roleARN", "stackName", "tags")),
    *(f"addons.{key}" for key in ("owners", "publishers", "types")),
    *(
        f"addons.podIdentityAssociations.{key}"
        for key in ("createServiceAccount", "disableSessionTags", "policy", "targetRoleARN")
    ),
    *(
        f"{kind}.{key}"
        for kind in ("nodeGroups", "managedNodeGroups")
        for key in ("ssh.enableSsm", "placement.spreadLevel")
    ),
    *(
        f"nodeGroups.{key}"
        for key in (
            "containerRuntime",
            "updateConfig.maxUnavailable",
            "updateConfig.maxUnavailablePercentage",
        )
    ),
}


def names_that_never_build():
    return {name for name in map(name_of, properties()) if "builds" not in results()[name]}


def test_every_property_changes_what_is_built_but_for_those_named_here():
    assert names_that_never_build() == ONE_VALUE | NOT_FOR_MANAGED | GITOPS | INERT | {GUARD}


def test_a_property_that_can_build_nothing_stops_the_run():
    stoppers = ONE_VALUE | NOT_FOR_MANAGED | GITOPS
    assert {name for name in stoppers if set(results()[name]) != {"refused"}} == set()


def test_a_property_that_eksctl_does_not_act_on_gets_a_warning():
    assert {name for name in INERT if "warned" not in results()[name]} == set()


def test_no_property_is_passed_over_in_silence_in_any_setting():
    assert {name for name, found in results().items() if "ignored" in found} == {
        # In one setting or another, these ask for what would be built anyway.
        "addons.podIdentityAssociations.namespace",
        "managedNodeGroups.instanceSelector.allow",
        GUARD,
    }


@pytest.mark.parametrize(("guarded", "builds"), [(False, True), (True, False)])
def test_no_duplicate_arns_refuses_a_second_mapping(guarded, builds):
    mappings = [
        {"arn": f"{IAM}:role/a", "username": name, "noDuplicateARNs": guarded} for name in ("one", "two")
    ]
    blueprint, _ = outcome({"metadata": {"name": "demo"}, "iamIdentityMappings": mappings})
    assert (blueprint is not None) == builds
