"""What a template may say, and what is refused before anything is made."""

import pytest

from tests.support.network import AL2023, node_image, trust
from tests.support.refusal import refused
from tests.support.stacks import Stack, attribute, resource, template

QUEUE = resource("SQS::Queue")
EVERY_FUNCTION = """
AWSTemplateFormatVersion: 2010-09-09
Parameters:
  Names: {Type: CommaDelimitedList, Default: "a, b"}
  Image: {Type: "AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>"}
Mappings:
  Sizes: {us-west-2: {Delay: 7}}
Conditions:
  Oregon: !Equals [!Ref "AWS::Region", us-west-2]
  Never: !And [!Condition Oregon, !Not [!Or [!Condition Oregon, !Equals [1, "1"]]]]
Resources:
  Absent: {Type: "AWS::SQS::Queue", Condition: Never}
  Queue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Join ["-", !Ref Names]
      DelaySeconds: !FindInMap [Sizes, !Ref "AWS::Region", Delay]
      FifoQueue: !If [Never, true, !Ref "AWS::NoValue"]
Outputs:
  Sub: {Value: !Sub ["${Queue.QueueName} ${AWS::Partition} ${X} ${!Kept}", {X: !Base64 hi}]}
  Zone: {Value: !Select [1, !GetAZs ""]}
  Block: {Value: !Select [2, !Cidr ["2600:1f14::/56", 4, 64]]}
  Service: {Value: !Select [2, !Split [":", !GetAtt Queue.Arn]]}
  Image: {Value: !Ref Image}
  Absent: {Value: !Ref Absent, Condition: Never}
"""


def test_every_function_is_evaluated(sandbox):
    stack = Stack(sandbox)
    status = stack.create(EVERY_FUNCTION, Parameters=[{"ParameterKey": "Image", "ParameterValue": AL2023}])
    assert status == "CREATE_COMPLETE", stack.reasons
    assert list(stack.ids) == ["Queue"]
    assert sandbox.inventory()["us-west-2/sqs/queue/a-b"]["DelaySeconds"] == "7"
    assert stack.outputs == {
        "Sub": "a-b aws aGk= ${Kept}",
        "Zone": "us-west-2b",
        "Block": "2600:1f14:0:2::/64",
        "Service": "sqs",
        "Image": node_image(sandbox),
    }


NAMED_ROLE = template(R=resource("IAM::Role", RoleName="r", AssumeRolePolicyDocument=trust(AWS="*")))
REFUSALS = {
    "not well-formed": ("{", {}),
    "At least one Resources member": ({"Resources": {}}, {}),
    "Unrecognized resource types: [AWS::EC2::Vpc]": (template(A=resource("EC2::Vpc")), {}),
    "does not model the resource type AWS::RDS::DBInstance": (template(A=resource("RDS::DBInstance")), {}),
    "non alphanumeric": (template(**{"a-b": QUEUE}), {}),
    "'null' values": (template(A=resource("SQS::Queue", QueueName=None)), {}),
    "Unresolved resource dependencies [B]": (
        template(A=resource("SQS::Queue", QueueName={"Fn::Sub": "${B}"})),
        {},
    ),
    "attribute type Size": (template({"O": {"Value": attribute("A", "Size")}}, A=QUEUE), {}),
    "Circular dependency": (template(A=QUEUE | {"DependsOn": "B"}, B=QUEUE | {"DependsOn": "A"}), {}),
    "less than or equal to 51200": (template(A=resource("SQS::Queue", QueueName="q" * 51200)), {}),
    "maximum allowed, 500": (template(**{f"Q{n}": QUEUE for n in range(501)}), {}),
    "CAPABILITY_NAMED_IAM": (NAMED_ROLE, {"Capabilities": ["CAPABILITY_IAM"]}),
    "[P] must have values": (template(A=QUEUE) | {"Parameters": {"P": {"Type": "String"}}}, {}),
    "[P] do not exist": (template(A=QUEUE), {"Parameters": [{"ParameterKey": "P", "ParameterValue": "1"}]}),
    "stackName": (template(A=QUEUE), {"StackName": "a_b"}),
    "less than or equal to 50": (
        template(A=QUEUE),
        {"Tags": [{"Key": f"k{n}", "Value": "v"} for n in range(51)]},
    ),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_a_bad_request_makes_no_stack(sandbox, words):
    body, options = REFUSALS[words]
    code = (
        "NotModelled"
        if "model" in words
        else "InsufficientCapabilitiesException"
        if "CAPA" in words
        else "ValidationError"
    )
    with refused(code, words):
        Stack(sandbox).create(body, **options)
    assert sandbox.inventory() == {}


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        (resource("SQS::Queue", Size=1), "extraneous key [Size]"),
        (resource("SQS::Queue", DelaySeconds="soon"), "expected type: integer"),
        (resource("EC2::RouteTable"), "required key [VpcId]"),
        (resource("EC2::VPC", CidrBlock="10.0.0.0/16", InstanceTenancy="mine"), "mine is not a valid enum"),
        (resource("EC2::EIP", InstanceId="i-1"), "does not model InstanceId"),
    ],
)
def test_properties_are_held_to_awss_schema(sandbox, entry, words):
    stack = Stack(sandbox)
    assert stack.create(template(A=entry)) == "ROLLBACK_COMPLETE"
    assert words in stack.reasons
