"""The log of calls, and each fault."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError, ConnectionClosedError

from kubewright.sandbox import SandboxError
from tests.support.network import trust
from tests.support.refusal import refused
from tests.support.stacks import Stack, resource, template


def put(sandbox, name):
    sandbox.client("ssm").put_parameter(Name=name, Value="x", Type="String")


def names(sandbox):
    return [key.rpartition("/")[2] for key in sandbox.inventory()]


def outcomes(sandbox, count):
    def code():
        try:
            sandbox.client("sts").get_caller_identity()
        except ClientError as error:
            return error.response["Error"]["Code"]
        return None

    return [code() for _ in range(count)]


def test_the_log_tells_writes_from_reads_and_callers_from_services(sandbox):
    Stack(sandbox).create(template(Queue=resource("SQS::Queue", QueueName="q")))
    assert [call["operation"] for call in sandbox.calls(writes_only=True)] == ["CreateStack"]
    assert "DescribeStacks" in {call["operation"] for call in sandbox.calls()}
    (inner,) = sandbox.calls(writes_only=True, origin="cloudformation")
    assert (inner["service"], inner["params"]["QueueName"], inner["error"]) == ("sqs", "q", None)
    assert inner["caller"].endswith(":user/sandbox")


def test_the_same_seed_throttles_the_same_calls(sandbox):
    runs = []
    for _ in range(2):
        sandbox.fault("throttle", share=0.2, seed=7)
        runs.append(outcomes(sandbox, 40))
        assert sandbox.control("clear_faults") == [
            {"kind": "throttle", "fired": runs[-1].count("Throttling")}
        ]
    assert runs[0] == runs[1]
    assert 2 <= runs[0].count("Throttling") <= 16


def test_credentials_expire_after_so_many_calls(sandbox):
    sandbox.fault("expired", skip=2)
    assert outcomes(sandbox, 4) == [None, None, "ExpiredToken", "ExpiredToken"]


@pytest.mark.parametrize(("when", "made"), [("before", []), ("after", ["a"])])
def test_a_server_error_strikes_before_or_after_the_write(sandbox, when, made):
    sandbox.fault("error", action="ssm:Put*", when=when)
    with refused("InternalFailure"):
        put(sandbox, "a")
    assert names(sandbox) == made


@pytest.mark.parametrize(("when", "made"), [("before", ["a", "lease"]), ("after", ["a", "b", "lease"])])
def test_a_held_write_is_dropped_with_or_without_its_effect(sandbox, when, made):
    sandbox.fault("hold", nth=2, when=when, unless="lease")
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(lambda: [put(sandbox, name) for name in ("a", "lease", "b", "c")])
        assert sandbox.control("held")["params"]["Name"] == "b"
        sandbox.control("release")
        assert isinstance(writer.exception(), ConnectionClosedError)
    assert names(sandbox) == made


def test_small_pages_still_add_up_to_the_whole(sandbox):
    iam = sandbox.client("iam")
    for name in "abcde":
        iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust(AWS="*"))
    sandbox.fault("pages", size=2)
    pages = [
        [role["RoleName"] for role in page["Roles"]] for page in iam.get_paginator("list_roles").paginate()
    ]
    assert [len(page) for page in pages] == [2, 2, 1]
    assert sorted(name for page in pages for name in page) == list("abcde")


def test_a_new_role_is_not_seen_at_once(sandbox):
    sandbox.fault("iam_delay", times=1)
    role = sandbox.client("iam").create_role(RoleName="r", AssumeRolePolicyDocument=trust(AWS="*"))["Role"]
    with refused("AccessDenied"):
        sandbox.client("sts").assume_role(RoleArn=role["Arn"], RoleSessionName="me")
    sandbox.client("sts").assume_role(RoleArn=role["Arn"], RoleSessionName="me")


def test_request_limits_follow_the_time_scale(sandbox):
    assert set(outcomes(sandbox, 25)) == {None}
    sandbox.control("time_scale", scale=1e6)
    assert outcomes(sandbox, 21) == [None] * 20 + ["Throttling"]


def test_a_misspelt_fault_is_refused(sandbox):
    with pytest.raises(SandboxError, match="not shares"):
        sandbox.fault("throttle", shares=0.2)
    with pytest.raises(SandboxError, match="no control 'explode'"):
        sandbox.control("explode")
