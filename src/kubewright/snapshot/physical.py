"""What lies behind a cluster's stacks, for another tool to take over."""

from __future__ import annotations

from collections import defaultdict

from kubewright.clients.aws import Aws, unless_absent
from kubewright.clients.parallel import each, in_batches
from kubewright.snapshot.deployed import launch_template_version
from kubewright.snapshot.stacks import read_resources
from kubewright.snapshot.types import Deployed, Described, Physical

_FILTER_VALUES = 100


def read_physical(aws: Aws, deployed: Deployed) -> Physical:
    resources = each(lambda name: read_resources(aws, deployed.stacks[name].id), deployed.stacks)

    def ids(type: str) -> list[str]:
        found = (resource for stack in resources.values() for resource in stack.values())
        return [resource.physical_id for resource in found if resource.type == type and resource.physical_id]

    def matching(operation: str, key: str, field: str, values: list[str]) -> list[Described]:
        def read(batch: list[str]) -> list[Described]:
            return aws.pages("ec2", operation, key, Filters=[{"Name": field, "Values": batch}])

        return in_batches(read, values, _FILTER_VALUES)

    def role_arn(name: str) -> str | None:
        return unless_absent(lambda: aws.iam.get_role(RoleName=name)["Role"]["Arn"], "NoSuchEntity")

    # The stacks put rules on EKS's group and on the user's too, and those lie in the same VPC.
    vpc = (deployed.cluster or {})["resourcesVpcConfig"]["vpcId"]
    groups = {
        g["GroupId"]: g for g in matching("describe_security_groups", "SecurityGroups", "vpc-id", [vpc])
    }
    rules = defaultdict(list)
    for rule in matching("describe_security_group_rules", "SecurityGroupRules", "group-id", list(groups)):
        rules[rule["GroupId"]].append(rule)
    addresses = aws.ec2.describe_addresses()["Addresses"] if ids("AWS::EC2::EIP") else []
    return Physical(
        resources,
        groups,
        dict(rules),
        allocations={address["PublicIp"]: address["AllocationId"] for address in addresses},
        role_arns=each(role_arn, ids("AWS::IAM::Role")),
        launch_templates=each(
            lambda id: launch_template_version(aws, id, "$Latest"), ids("AWS::EC2::LaunchTemplate")
        ),
    )
