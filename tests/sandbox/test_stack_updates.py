"""Updates, change sets, rollbacks and stack policies."""

import json

import pytest

from tests.support.network import make_network, node_image, trust
from tests.support.refusal import refused
from tests.support.stacks import Stack, attribute, resource, template


def network(cidr="10.0.0.0/24", name="a", **more):
    return template(
        Vpc=resource("EC2::VPC", CidrBlock="10.0.0.0/16", Tags=[{"Key": "Name", "Value": name}]),
        Subnet=resource("EC2::Subnet", VpcId={"Ref": "Vpc"}, CidrBlock=cidr),
        Table=resource("EC2::RouteTable", VpcId={"Ref": "Vpc"}),
        Link=resource(
            "EC2::SubnetRouteTableAssociation", SubnetId={"Ref": "Subnet"}, RouteTableId={"Ref": "Table"}
        ),
        **more,
    )


LAST = resource("SQS::Queue", {"DependsOn": ["Link", "Vpc"]})


def summary(change_set):
    changes = [change["ResourceChange"] for change in change_set["Changes"]]
    return {change["LogicalResourceId"]: change.get("Replacement", change["Action"]) for change in changes}


@pytest.fixture
def stack(sandbox):
    stack = Stack(sandbox)
    assert stack.create(network()) == "CREATE_COMPLETE"
    return stack


def test_a_change_set_says_what_is_replaced_and_executing_it_does_that(sandbox, stack):
    before = stack.ids
    change_set = stack.change_set(network("10.0.1.0/24", "b", Last=LAST))
    assert summary(change_set) == {"Vpc": "False", "Subnet": "True", "Link": "True", "Last": "Add"}
    assert stack.ids == before
    stack.api.execute_change_set(ChangeSetName=change_set["ChangeSetId"])
    assert stack.settle() == "UPDATE_COMPLETE"
    assert {name for name in before if stack.ids[name] != before[name]} == {"Subnet", "Link"}
    assert [facts["CidrBlock"] for key, facts in sandbox.inventory().items() if "/subnet/" in key] == [
        "10.0.1.0/24"
    ]
    assert summary(stack.change_set(network("10.0.1.0/24", "b"))) == {"Last": "Remove"}


def test_an_attribute_of_a_modified_resource_makes_a_replacement_conditional(sandbox):
    def body(description):
        role = resource("IAM::Role", AssumeRolePolicyDocument=trust(AWS="*"), Description=description)
        return template(Role=role, Queue=resource("SQS::Queue", QueueName=attribute("Role", "RoleId")))

    stack = Stack(sandbox)
    stack.create(body("a"))
    assert summary(stack.change_set(body("b"))) == {"Role": "False", "Queue": "Conditional"}
    assert stack.update(body("b")) == "UPDATE_COMPLETE"
    assert [
        e for e in stack.events if e["LogicalResourceId"] == "Queue" and "UPDATE" in e["ResourceStatus"]
    ] == []
    with refused("InvalidChangeSetStatus", "OBSOLETE"):
        stack.api.execute_change_set(StackName="demo", ChangeSetName="next")


def test_no_change_is_refused_in_awss_words(stack):
    empty = stack.change_set(network())
    assert empty["Status"] == "FAILED" and "didn't contain changes" in empty["StatusReason"]
    with refused("ValidationError", "No updates are to be performed."):
        stack.update(network())


def test_a_creating_change_set_leaves_the_stack_in_review_until_executed(sandbox):
    stack = Stack(sandbox)
    assert set(summary(stack.change_set(network(), ChangeSetType="CREATE")).values()) == {"Add"}
    assert (stack.described["StackStatus"], stack.ids) == ("REVIEW_IN_PROGRESS", {})
    stack.api.execute_change_set(StackName="demo", ChangeSetName="next")
    assert stack.settle() == "CREATE_COMPLETE"


def test_a_failed_update_puts_everything_back(sandbox, stack):
    before, ids = sandbox.inventory(), stack.ids
    sandbox.fault("resource", name="Last")
    assert stack.update(network("10.0.1.0/24", "b", Last=LAST)) == "UPDATE_ROLLBACK_COMPLETE"
    after = sandbox.inventory()
    assert after.keys() == before.keys()
    assert {"Key": "Name", "Value": "a"} in after[f"us-west-2/ec2/vpc/{ids['Vpc']}"]["Tags"]
    assert [a["SubnetId"] for a in after[f"us-west-2/ec2/route-table/{ids['Table']}"]["Associations"]] == [
        ids["Subnet"]
    ]
    assert stack.api.get_template(StackName="demo")["TemplateBody"] == network()
    assert stack.delete() == "DELETE_COMPLETE"


@pytest.mark.parametrize(("skipped", "name"), [([], "a"), (["Vpc"], "b")])
def test_a_failed_rollback_can_be_continued(sandbox, stack, skipped, name):
    sandbox.fault("resource", name="Last")
    sandbox.fault("resource", name="Vpc", on="rollback", times=1)
    assert stack.update(network(name="b", Last=LAST)) == "UPDATE_ROLLBACK_FAILED"
    with refused("ValidationError", "can not be updated"):
        stack.update(network())
    stack.api.continue_update_rollback(StackName="demo", ResourcesToSkip=skipped)
    assert stack.settle() == "UPDATE_ROLLBACK_COMPLETE"
    assert {"Key": "Name", "Value": name} in sandbox.inventory()[f"us-west-2/ec2/vpc/{stack.ids['Vpc']}"][
        "Tags"
    ]


def test_a_cancelled_update_rolls_back_and_the_stack_updates_again(sandbox, stack):
    sandbox.control("time_scale", scale=100)
    stack.api.update_stack(StackName="demo", TemplateBody=json.dumps(network(name="b")))
    with refused("ValidationError", "UPDATE_IN_PROGRESS"):
        stack.delete()
    stack.api.cancel_update_stack(StackName="demo")
    sandbox.control("time_scale", scale=0)
    assert stack.settle() == "UPDATE_ROLLBACK_COMPLETE"
    assert stack.update(network(name="b")) == "UPDATE_COMPLETE"


def test_a_stack_policy_stops_a_replacement_and_allows_the_rest(stack):
    everything = {"Effect": "Allow", "Principal": "*", "Action": "Update:*", "Resource": "*"}
    subnets = {"Condition": {"StringEquals": {"ResourceType": ["AWS::EC2::Subnet"]}}}
    guard = everything | {"Effect": "Deny", "Action": ["Update:Replace", "Update:Delete"]} | subnets
    stack.api.set_stack_policy(
        StackName="demo", StackPolicyBody=json.dumps({"Statement": [everything, guard]})
    )
    assert stack.update(network("10.0.1.0/24")) == "UPDATE_ROLLBACK_COMPLETE"
    assert "denied by stack policy" in stack.reasons
    assert stack.update(network(name="b")) == "UPDATE_COMPLETE"


def test_omitted_stack_tags_stay_and_an_empty_list_erases_them(sandbox, stack):
    def tagged():
        return {"Key": "team", "Value": "a"} in sandbox.inventory()[
            f"us-west-2/ec2/subnet/{stack.ids['Subnet']}"
        ]["Tags"]

    stack.update(network(), Tags=[{"Key": "team", "Value": "a"}])
    stack.update(network(name="b"))
    assert tagged()
    stack.update(network(name="b"), Tags=[])
    assert not tagged()


def test_a_named_resource_cannot_be_replaced(sandbox):
    def body(path):
        return template(
            Role=resource("IAM::Role", RoleName="r", Path=path, AssumeRolePolicyDocument=trust(AWS="*"))
        )

    stack = Stack(sandbox)
    stack.create(body("/a/"))
    assert stack.update(body("/b/")) == "UPDATE_ROLLBACK_COMPLETE"
    assert "custom-named resource" in stack.reasons


@pytest.mark.parametrize("rolling", [True, False])
def test_a_new_launch_template_ends_the_instances_only_under_a_rolling_update(sandbox, rolling):
    def body(kind):
        group = resource(
            "AutoScaling::AutoScalingGroup",
            {"UpdatePolicy": {"AutoScalingRollingUpdate": {}}} if rolling else None,
            LaunchTemplate={
                "LaunchTemplateId": {"Ref": "Template"},
                "Version": attribute("Template", "LatestVersionNumber"),
            },
            MinSize=2,
            MaxSize="2",
            VPCZoneIdentifier=subnets,
        )
        data = {"ImageId": node_image(sandbox), "InstanceType": kind}
        return template(Template=resource("EC2::LaunchTemplate", LaunchTemplateData=data), Group=group)

    subnets, stack = make_network(sandbox).subnets, Stack(sandbox)
    assert stack.create(body("m5.large")) == "CREATE_COMPLETE", stack.reasons
    assert summary(stack.change_set(body("m5.xlarge"))) == {"Template": "False", "Group": "Conditional"}
    assert stack.update(body("m5.xlarge")) == "UPDATE_COMPLETE", stack.reasons
    kinds = [facts["InstanceType"] for key, facts in sandbox.inventory().items() if "/instance/" in key]
    assert kinds == ["m5.xlarge" if rolling else "m5.large"] * 2
