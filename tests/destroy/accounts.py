"""Clusters to destroy, and ways to compare an account with its earlier self."""

import json

import kubewright
from kubewright.config.reader import loads

NODES = "managedNodeGroups: [{name: web, desiredCapacity: 1}]\n"
SMALL_VPC = "availabilityZones: [us-west-2a, us-west-2b]\nvpc: {nat: {gateway: Disable}}\n"
BARE = "addonsConfig: {disableDefaultAddons: true}\n"


def document(name, body="", region="us-west-2"):
    head = (
        f"apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {{name: {name}, region: {region}}}\n"
    )
    return head + body


def config(name, body="", region="us-west-2"):
    return loads(document(name, body, region))


def create(name, body="", region="us-west-2"):
    made = config(name, body, region)
    kubewright.apply(made)
    return made


def differences(before, after):
    """What was lost, what was left and what was changed; empty for the same account."""
    same = {key for key in before if key in after and _plain(before[key]) == _plain(after[key])}
    return {
        key: "lost" if key not in after else "left" if key not in before else (before[key], after[key])
        for key in {*before, *after} - same
    }


def _plain(facts):
    return json.dumps(facts, sort_keys=True)


def writes(sandbox):
    return [f"{call['service']}:{call['operation']}" for call in sandbox.calls(writes_only=True)]


def stack(sandbox, name):
    return sandbox.client("cloudformation").describe_stacks(StackName=name)["Stacks"][0]


def physical(sandbox, stack_name, logical_id):
    found = sandbox.client("cloudformation").describe_stack_resource(
        StackName=stack_name, LogicalResourceId=logical_id
    )
    return found["StackResourceDetail"]["PhysicalResourceId"]


def foreign_cluster(sandbox, network, name, tags=None):
    """A cluster that is in no stack, as Terraform makes one."""
    iam = sandbox.client("iam")
    principal = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "eks.amazonaws.com"}}
    trust = json.dumps({"Version": "2012-10-17", "Statement": [principal]})
    role = iam.create_role(RoleName=f"terraform-{name}", AssumeRolePolicyDocument=trust)["Role"]
    iam.attach_role_policy(
        RoleName=role["RoleName"], PolicyArn="arn:aws:iam::aws:policy/AmazonEKSClusterPolicy"
    )
    eks = sandbox.client("eks")
    eks.create_cluster(
        name=name,
        roleArn=role["Arn"],
        resourcesVpcConfig={"subnetIds": list(network.subnets.values())},
        **({"tags": tags} if tags else {}),
    )
    eks.get_waiter("cluster_active").wait(name=name, WaiterConfig={"Delay": 0.05, "MaxAttempts": 600})


def delete_control_plane(sandbox, name):
    eks = sandbox.client("eks")
    eks.delete_cluster(name=name)
    eks.get_waiter("cluster_deleted").wait(name=name, WaiterConfig={"Delay": 0.05, "MaxAttempts": 600})
