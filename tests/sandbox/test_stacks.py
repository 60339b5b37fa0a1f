"""Creating and deleting stacks, and the ways in which that fails."""

import json

import pytest

from tests.support.eks import eventually
from tests.support.network import trust
from tests.support.refusal import refused
from tests.support.stacks import Stack, attribute, resource, template

VPC = resource("EC2::VPC", CidrBlock="10.0.0.0/16")
SUBNET = resource("EC2::Subnet", VpcId={"Ref": "Vpc"}, CidrBlock="10.0.0.0/24")
NETWORK = template(Vpc=VPC, Subnet=SUBNET)


def steps(stack):
    return [(event["LogicalResourceId"], event["ResourceStatus"]) for event in stack.events]


def test_resources_come_and_go_in_dependency_order_with_the_stacks_tags(sandbox):
    stack = Stack(sandbox)
    assert stack.create(NETWORK, Tags=[{"Key": "team", "Value": "a"}]) == "CREATE_COMPLETE"
    tags = sandbox.inventory()[f"us-west-2/ec2/subnet/{stack.ids['Subnet']}"]["Tags"]
    assert {"Key": "team", "Value": "a"} in tags
    assert {"Key": "aws:cloudformation:logical-id", "Value": "Subnet"} in tags
    assert stack.delete() == "DELETE_COMPLETE"
    done = [name for name, status in steps(stack) if status.endswith("COMPLETE")]
    assert done == ["Vpc", "Subnet", "demo", "Subnet", "Vpc", "demo"]
    assert sandbox.inventory() == {}
    with refused("ValidationError", "Stack with id demo does not exist"):
        stack.api.describe_stacks(StackName="demo")


def test_independent_resources_are_made_side_by_side_and_a_delete_cancels_them(sandbox):
    sandbox.control("time_scale", scale=0.01, limits=False)
    stack, profile = Stack(sandbox), resource("IAM::InstanceProfile", Roles=[])
    stack.start(template(A=profile, B=profile, C=profile | {"DependsOn": ["A", "B"]}))
    eventually(lambda: sum(key.startswith("global/iam") for key in sandbox.inventory()) == 2)
    stack.api.delete_stack(StackName="demo")
    sandbox.control("time_scale", scale=0)
    assert stack.settle() == "DELETE_COMPLETE"
    assert (
        "A: Resource creation cancelled" in stack.reasons
        and "B: Resource creation cancelled" in stack.reasons
    )
    assert sandbox.inventory() == {}


def test_a_failed_create_rolls_back_and_can_only_be_deleted(sandbox):
    stack = Stack(sandbox)
    outside = resource("EC2::Subnet", VpcId={"Ref": "Vpc"}, CidrBlock="10.9.0.0/24")
    assert (
        stack.create(template(Vpc=VPC, Subnet=outside), EnableTerminationProtection=True)
        == "ROLLBACK_COMPLETE"
    )
    assert "InvalidSubnet.Range" in stack.reasons
    assert list(sandbox.inventory()) == ["us-west-2/cloudformation/stack/demo"]
    with refused("ValidationError", "ROLLBACK_COMPLETE state and can not be updated"):
        stack.update(NETWORK)
    with refused("AlreadyExistsException"):
        stack.create(NETWORK)
    with refused("ValidationError", "TerminationProtection"):
        stack.delete()
    stack.api.update_termination_protection(StackName="demo", EnableTerminationProtection=False)
    assert stack.delete() == "DELETE_COMPLETE"


@pytest.mark.parametrize(
    ("options", "stuck", "status", "vpcs"),
    [
        ({"DisableRollback": True}, False, "CREATE_FAILED", 1),
        ({"OnFailure": "DELETE"}, False, "DELETE_COMPLETE", 0),
        ({}, True, "ROLLBACK_FAILED", 1),
    ],
)
def test_each_way_to_fail_has_its_state(sandbox, options, stuck, status, vpcs):
    sandbox.fault("resource", name="Subnet", reason="No luck")
    if stuck:
        sandbox.fault("resource", type="AWS::EC2::VPC", on="delete", times=1)
    stack = Stack(sandbox)
    assert stack.create(NETWORK, **options) == status
    assert "Subnet: No luck" in stack.reasons
    assert sum("/vpc/" in key for key in sandbox.inventory()) == vpcs
    assert stack.delete() == "DELETE_COMPLETE"
    assert sandbox.inventory() == {}


@pytest.mark.parametrize("way", ["unblock", "retain", "force"])
def test_a_foreign_interface_fails_the_delete_until_it_is_dealt_with(sandbox, way):
    stack = Stack(sandbox)
    stack.create(NETWORK)
    interface = sandbox.control("add_interface", subnet=stack.ids["Subnet"])
    assert stack.delete() == "DELETE_FAILED"
    assert stack.described["StackStatusReason"] == "The following resource(s) failed to delete: [Subnet]. "
    if way == "unblock":
        sandbox.control("remove_interface", id=interface)
    options = {
        "retain": {"RetainResources": ["Subnet", "Vpc"]},
        "force": {"DeletionMode": "FORCE_DELETE_STACK"},
    }
    assert stack.delete(**options.get(way, {})) == "DELETE_COMPLETE"
    assert any("/subnet/" in key for key in sandbox.inventory()) == (way != "unblock")


def test_a_retained_resource_outlives_its_stack(sandbox):
    stack = Stack(sandbox)
    stack.create(template(Queue=resource("SQS::Queue", {"DeletionPolicy": "Retain"}, QueueName="kept")))
    stack.delete()
    assert list(sandbox.inventory()) == ["us-west-2/sqs/queue/kept"]


def test_an_imported_export_can_neither_change_nor_go(sandbox):
    def exporting(value):
        return template({"Out": {"Value": value, "Export": {"Name": "net::VPC"}}}, Vpc=VPC)

    net, user = Stack(sandbox, "net"), Stack(sandbox, "user")
    importing = template(
        Subnet=resource("EC2::Subnet", VpcId={"Fn::ImportValue": "net::VPC"}, CidrBlock="10.0.0.0/24")
    )
    assert user.create(importing) == "ROLLBACK_COMPLETE"
    assert "No export named net::VPC found" in user.reasons
    user.delete()
    net.create(exporting({"Ref": "Vpc"}))
    assert user.create(importing) == "CREATE_COMPLETE"
    assert net.api.list_imports(ExportName="net::VPC")["Imports"] == ["user"]
    assert Stack(sandbox, "twin").create(exporting("x")) == "ROLLBACK_COMPLETE"
    for body in (exporting("other"), template(Vpc=VPC)):
        assert net.update(body) == "UPDATE_ROLLBACK_COMPLETE"
    assert net.delete() == "UPDATE_ROLLBACK_COMPLETE"
    assert "in use by user" in net.described["StackStatusReason"]
    assert (user.delete(), net.delete()) == ("DELETE_COMPLETE", "DELETE_COMPLETE")


def test_a_service_role_does_the_work_and_must_trust_cloudformation(sandbox):
    def role(name, service):
        return sandbox.client("iam").create_role(
            RoleName=name, AssumeRolePolicyDocument=trust(Service=service)
        )["Role"]["Arn"]

    stack = Stack(sandbox)
    with refused("ValidationError", "cannot be assumed"):
        stack.create(NETWORK, RoleARN=role("wrong", "ec2.amazonaws.com"))
    sandbox.fault("deny", action="ec2:*", caller="*:user/*")
    assert stack.create(NETWORK, RoleARN=role("deploy", "cloudformation.amazonaws.com")) == "CREATE_COMPLETE"
    assert stack.delete() == "DELETE_COMPLETE"
    assert stack.create(NETWORK) == "ROLLBACK_COMPLETE"
    assert "not authorized to perform: ec2:CreateVpc" in stack.reasons


def test_a_repeated_request_makes_one_stack(sandbox):
    stack = Stack(sandbox)
    stack.create(NETWORK, ClientRequestToken="once")
    first = stack.id
    assert stack.create(NETWORK, ClientRequestToken="once") == "CREATE_COMPLETE"
    assert stack.id == first


def test_a_nested_stack_comes_from_s3_and_follows_its_parent(sandbox):
    s3, stack = sandbox.client("s3", "us-east-1"), Stack(sandbox)
    s3.create_bucket(Bucket="templates")
    inner = template(
        {"Arn": {"Value": attribute("Queue", "Arn")}}, Queue=resource("SQS::Queue", QueueName={"Ref": "Name"})
    )
    body = json.dumps(inner | {"Parameters": {"Name": {"Type": "String"}}}) + " " * 60_000
    s3.put_object(Bucket="templates", Key="inner.json", Body=body.encode())

    def outer(name):
        url = "https://templates.s3.us-east-1.amazonaws.com/inner.json"
        nested = resource("CloudFormation::Stack", TemplateURL=url, Parameters={"Name": name})
        return template({"Arn": {"Value": attribute("Inner", "Outputs.Arn")}}, Inner=nested)

    assert stack.create(outer("one")) == "CREATE_COMPLETE", stack.reasons
    assert stack.api.describe_stacks(StackName=stack.ids["Inner"])["Stacks"][0]["ParentId"] == stack.id
    assert stack.update(outer("two")) == "UPDATE_COMPLETE"
    assert stack.outputs["Arn"].endswith(":two")
    assert stack.delete() == "DELETE_COMPLETE"
    assert list(sandbox.inventory()) == ["global/s3/bucket/templates"]
