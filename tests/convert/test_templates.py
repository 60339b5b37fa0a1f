"""Deployed templates, worked out as far as they can be."""

import pytest

from kubewright.convert.templates import evaluated
from kubewright.snapshot.types import DeployedStack
from tests.support.described_account import account

SECTIONS = {
    "Parameters": {"Zones": {"Type": "CommaDelimitedList"}},
    "Mappings": {"Principals": {"aws": {"EKS": "eks.amazonaws.com"}}},
    "Conditions": {"InChina": {"Fn::Equals": [{"Ref": "AWS::Partition"}, "aws-cn"]}},
}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ({"Fn::Sub": "${AWS::StackName}/${!Kept}"}, "stack/${Kept}"),
        (
            {"Fn::Sub": "in ${AWS::Region}: ${Role.Arn}"},
            {"Fn::Join": ["", ["in us-west-2: ", {"Fn::GetAtt": ["Role", "Arn"]}]]},
        ),
        ({"Fn::FindInMap": ["Principals", {"Ref": "AWS::Partition"}, "EKS"]}, "eks.amazonaws.com"),
        (["a", {"Fn::If": ["InChina", "b", {"Ref": "AWS::NoValue"}]}], ["a"]),
        ({"Fn::Select": ["1", {"Ref": "Zones"}]}, "b"),
        ({"Fn::GetAtt": "Role.Arn"}, {"Fn::GetAtt": ["Role", "Arn"]}),
        ({"Fn::Split": [",", {"Fn::ImportValue": "other::Subnets"}]},) * 2,
        ({"Ref": "Role"},) * 2,
        ("${AWS::Region}",) * 2,
    ],
)
def test_what_the_stack_settles_becomes_text_and_references_stay(written, meant):
    body = SECTIONS | {"Resources": {"It": {"Type": "T", "Properties": {"Value": written}}}}
    stack = DeployedStack("stack", "id", "CREATE_COMPLETE", {}, {}, body, {"Zones": "a,b"})
    assert evaluated(stack, account()) == {"It": {"Type": "T", "Properties": {"Value": meant}}}
