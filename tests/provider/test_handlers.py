"""The functions, run here against the sandbox's EKS. The waiter's loop is played by `finish`."""

import json
import threading
import uuid
from types import SimpleNamespace

import boto3
import pytest
from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

from kubewright.provider import handlers, protocol
from kubewright.provider.properties import typed
from kubewright.provider.request import CLUSTER, FARGATE_PROFILE, revision
from tests.support.loopback import serving
from tests.support.network import make_network, trust
from tests.support.standalone import settled

MINUTE = SimpleNamespace(get_remaining_time_in_millis=lambda: 60_000)


@pytest.fixture
def replies():
    with serving(lambda _: (200, "")) as server:
        yield server


@pytest.fixture
def provider(sandbox, replies, monkeypatch):
    iam, account = sandbox.client("iam"), sandbox.client("sts").get_caller_identity()["Account"]

    def role(name, policy, **principal):
        arn = iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust(**principal))["Role"]["Arn"]
        iam.attach_role_policy(RoleName=name, PolicyArn=f"arn:aws:iam::aws:policy/{policy}")
        return arn

    monkeypatch.setenv(
        "KUBEWRIGHT_ADMIN_ROLE", role("admin", "AdministratorAccess", AWS=f"arn:aws:iam::{account}:root")
    )
    monkeypatch.setenv("KUBEWRIGHT_INTERVAL", "60")
    monkeypatch.setenv("KUBEWRIGHT_TIMEOUT", "3600")
    monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)
    queue = json.dumps({"Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}})
    stack = sandbox.client("cloudformation").create_stack(StackName="parent", TemplateBody=queue)["StackId"]
    settled(sandbox, stack)
    cluster = {
        "Name": "demo",
        "Version": "1.32",
        "RoleArn": role("eks", "AmazonEKSClusterPolicy", Service="eks.amazonaws.com"),
        "ResourcesVpcConfig": {"SubnetIds": make_network(sandbox).subnets, "EndpointPrivateAccess": "false"},
        "Tags": [{"Key": "Enabled", "Value": "true"}],
    }
    profile = {
        "ClusterName": "demo",
        "FargateProfileName": "jobs",
        "PodExecutionRoleArn": role(
            "pods", "AmazonEKSFargatePodExecutionRolePolicy", Service="eks-fargate-pods.amazonaws.com"
        ),
        "Selectors": [{"Namespace": "jobs"}],
    }

    def event(kind, properties, type=CLUSTER, **more):
        ids = {"StackId": stack, "RequestId": str(uuid.uuid4()), "LogicalResourceId": type[8:]}
        head = {"RequestType": kind, "ResourceType": type, "ResponseURL": f"{replies.url}/reply"}
        return {**ids, **head, "ResourceProperties": {"ServiceToken": "arn", **properties}, **more}

    def finish(*arguments, context=MINUTE, **more):
        state = {"Event": event(*arguments, **more), "Notes": {}, "Started": 9e9, "Polls": 0, "Done": False}
        while not state["Done"]:
            state = json.loads(json.dumps(handlers.is_complete(state, context)))
        handlers.reply(state, context)
        assert len(replies.seen) == 1
        return json.loads(replies.seen.pop().body)

    def change(new, old=cluster):
        return finish("Update", new, OldResourceProperties=old, PhysicalResourceId="demo")

    def live():
        return sandbox.client("eks").describe_cluster(name="demo")["cluster"]

    return SimpleNamespace(
        cluster=cluster, profile=profile, event=event, finish=finish, change=change, live=live
    )


def writes(sandbox):
    return [call["operation"] for call in sandbox.calls(writes_only=True) if call["service"] == "eks"]


def test_a_cluster_is_created_changed_one_update_at_a_time_and_deleted(sandbox, provider):
    made = provider.finish("Create", provider.cluster)
    assert (made["PhysicalResourceId"], made["Data"]["Arn"]) == ("demo", provider.live()["arn"])
    wanted = provider.cluster | {"Version": "1.34", "ZonalShiftConfig": {"Enabled": "true"}, "Tags": []}
    assert provider.change(wanted)["Status"] == "SUCCESS"
    live = provider.live()
    assert (live["version"], live["zonalShiftConfig"]["enabled"]) == ("1.34", True)
    assert "Enabled" not in live["tags"]
    for _ in range(2):
        assert provider.finish("Delete", wanted, PhysicalResourceId="demo")["Status"] == "SUCCESS"
    updates = ["UntagResource", "UpdateClusterVersion", "UpdateClusterVersion", "UpdateClusterConfig"]
    assert writes(sandbox) == ["CreateCluster", *updates, "DeleteCluster"]
    assert all("/admin" in call["caller"] for call in sandbox.calls(True) if call["service"] == "eks")


def test_a_create_that_meets_anothers_cluster_fails_and_its_delete_touches_nothing(sandbox, provider):
    provider.finish("Create", provider.cluster, StackId="another stack")
    failed = provider.finish("Create", provider.cluster)
    assert (failed["Status"], failed["PhysicalResourceId"]) == ("FAILED", protocol.NOT_CREATED)
    for id in (protocol.NOT_CREATED, "demo"):
        assert provider.finish("Delete", provider.cluster, PhysicalResourceId=id)["Status"] == "SUCCESS"
    assert provider.change(provider.cluster | {"Version": "1.33"})["Status"] == "FAILED"
    assert writes(sandbox) == ["CreateCluster"]


def test_the_delete_after_a_create_that_could_not_assume_the_role_succeeds(sandbox, provider):
    sandbox.fault("deny", action="sts:AssumeRole")
    failed = provider.finish("Create", provider.cluster)
    assert "AssumeRole" in failed["Reason"]
    deleted = provider.finish("Delete", provider.cluster, PhysicalResourceId=failed["PhysicalResourceId"])
    assert deleted["Status"] == "SUCCESS"


def test_an_update_that_would_replace_the_cluster_or_lower_it_fails_and_changes_nothing(sandbox, provider):
    provider.finish("Create", provider.cluster)
    edits = {
        "Name": "other",
        "RoleArn": provider.profile["PodExecutionRoleArn"],
        "KubernetesNetworkConfig": {"IpFamily": "ipv6"},
        "AccessConfig": {"BootstrapClusterCreatorAdminPermissions": "false"},
        "Version": "1.31",
        "DeletionProtection": "perhaps",
    }
    for key, value in edits.items():
        reply = provider.change(provider.cluster | {key: value, "ZonalShiftConfig": {"Enabled": "true"}})
        assert (reply["Status"], reply["PhysicalResourceId"], key in reply["Reason"]) == (
            "FAILED",
            "demo",
            True,
        )
    assert writes(sandbox) == ["CreateCluster"]


def test_a_version_that_eks_has_moved_past_is_not_taken_back(provider):
    provider.finish("Create", provider.cluster | {"Version": "1.33"})
    assert provider.change(provider.cluster | {"DeletionProtection": "true"})["Status"] == "SUCCESS"
    assert (provider.live()["version"], provider.live()["deletionProtection"]) == ("1.33", True)


def test_an_endpoint_locked_by_hand_stays_so_until_a_new_revision_names_it(sandbox, provider):
    network = provider.cluster["ResourcesVpcConfig"] | {"PublicAccessCidrs": ["0.0.0.0/0"]}
    old = provider.cluster | {"ResourcesVpcConfig": network}
    provider.finish("Create", old)
    locked = {"publicAccessCidrs": ["192.0.2.0/24"]}
    sandbox.client("eks").update_cluster_config(name="demo", resourcesVpcConfig=locked)
    new = old | {"ResourcesVpcConfig": network | {"EndpointPrivateAccess": "true"}}
    first = new | {"Revision": revision(None, [("ResourcesVpcConfig", "PublicAccessCidrs")])}
    second = new | {"Revision": revision(first["Revision"], [])}
    for before, after, ranges in (
        (old, new, "192.0.2.0/24"),
        (second, first, "192.0.2.0/24"),
        (new, first, "0.0.0.0/0"),
    ):
        assert provider.change(after, before)["Status"] == "SUCCESS"
        access = provider.live()["resourcesVpcConfig"]
        assert (access["endpointPrivateAccess"], access["publicAccessCidrs"]) == (True, [ranges])


def test_a_fargate_profile_is_retagged_in_place_and_made_anew_for_other_pods(sandbox, provider):
    provider.finish("Create", provider.cluster)
    old = provider.profile
    id = provider.finish("Create", old, FARGATE_PROFILE)["PhysicalResourceId"]
    for edit in ({"Tags": [{"Key": "a", "Value": "1"}]}, {"Selectors": [{"Namespace": "batch"}]}):
        reply = provider.finish(
            "Update", old | edit, FARGATE_PROFILE, OldResourceProperties=old, PhysicalResourceId=id
        )
        assert (reply["Status"], reply["PhysicalResourceId"]) == ("SUCCESS", id)
    provider.finish("Delete", old, FARGATE_PROFILE, PhysicalResourceId=id, StackId="another stack")
    live = sandbox.client("eks").describe_fargate_profile(clusterName="demo", fargateProfileName="jobs")
    assert live["fargateProfile"]["selectors"][0]["namespace"] == "batch"
    assert writes(sandbox)[1:] == [
        "CreateFargateProfile",
        "TagResource",
        "DeleteFargateProfile",
        "CreateFargateProfile",
    ]


def test_a_wait_that_runs_out_fails_with_the_id_of_what_was_made(sandbox, provider, monkeypatch):
    monkeypatch.setenv("KUBEWRIGHT_TIMEOUT", "180")
    sandbox.control("time_scale", scale=1, limits=False)
    reply = provider.finish("Create", provider.cluster)
    assert (reply["Status"], reply["PhysicalResourceId"]) == ("FAILED", "demo")
    assert "within 180 seconds" in reply["Reason"]


def test_a_call_that_hangs_does_not_outlast_the_function(provider, monkeypatch):
    released = threading.Event()
    monkeypatch.setenv("KUBEWRIGHT_TIMEOUT", "120")
    monkeypatch.setattr(handlers, "_step", lambda *_: released.wait())
    hurried = SimpleNamespace(get_remaining_time_in_millis=lambda: 20)
    assert "did not answer in time" in provider.finish("Create", provider.cluster, context=hurried)["Reason"]
    released.set()


def test_on_event_replies_itself_only_if_it_cannot_start_the_waiter(sandbox, provider, replies, monkeypatch):
    monkeypatch.setenv("KUBEWRIGHT_WAITER", "arn:aws:states:us-west-2:123456789012:stateMachine:absent")
    handlers.on_event(provider.event("Create", provider.cluster), MINUTE)
    [reply] = [json.loads(request.body) for request in replies.seen]
    assert (reply["Status"], "could not start its waiter" in reply["Reason"]) == ("FAILED", True)


IDS = {"StackId": "s", "RequestId": "r", "LogicalResourceId": "l", "RequestType": "Update"}


def test_a_function_that_was_killed_still_leads_to_one_reply():
    answers = [(200, ""), (503, "")]
    with serving(lambda _: answers.pop()) as server:
        event = IDS | {"ResponseURL": server.url, "PhysicalResourceId": "demo"}
        handlers.reply({"Event": event, "Notes": {}, "Error": {"Error": "Sandbox.Timedout"}}, MINUTE)
    reply = json.loads(server.seen[-1].body)
    assert (reply["Status"], reply["PhysicalResourceId"], answers) == ("FAILED", "demo", [])
    assert server.seen[-1].headers["Content-Type"] == ""


@pytest.mark.parametrize(
    "outcome",
    [
        protocol.failed("x" * 9000),
        protocol.failed('"\N{ROCKET}' * 9000),
        protocol.succeeded({"A": "x" * 5000}),
    ],
)
def test_no_reply_is_over_4096_bytes(outcome):
    body = protocol.body(IDS, outcome)
    assert len(body) <= 4096
    assert json.loads(body)["Status"] == "FAILED"
    assert json.loads(body)["Reason"]


def test_every_truth_value_and_number_in_cloudformations_schema_gets_its_type_back():
    schema = PROVIDER_SCHEMA_MANAGER.get_resource_schema("us-west-2", "AWS::EKS::Cluster").schema

    def sample(shape, as_text):
        shape = schema["definitions"][shape["$ref"].rpartition("/")[2]] if "$ref" in shape else shape
        if "properties" in shape:
            return {key: sample(inner, as_text) for key, inner in shape["properties"].items()}
        if "items" in shape:
            return [sample(shape["items"], as_text)]
        value = {"boolean": False, "integer": 7}.get(shape["type"], "true")
        return str(value).lower() if as_text else value

    assert typed(sample(schema, True)) == sample(schema, False)
