import json

import pytest

from kubewright.blueprint.graph import Stack
from kubewright.clients.aws import Aws
from kubewright.engine.artifacts import template_source
from kubewright.errors import KubewrightError

STACK = Stack("big", "cluster", "", {})
LONG = {"Metadata": {"Padding": "x" * 52_000}, "Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}}


def test_a_short_template_is_sent_inline(sandbox):
    assert template_source(Aws(), STACK, {"Resources": {}}, "unused") == {"TemplateBody": '{"Resources":{}}'}
    assert sandbox.calls() == []


def test_a_long_template_reaches_cloudformation_through_the_bucket(sandbox):
    sandbox.client("s3").create_bucket(
        Bucket="my.bucket", CreateBucketConfiguration={"LocationConstraint": "us-west-2"}
    )
    cloudformation = sandbox.client("cloudformation")
    cloudformation.create_stack(StackName="big", **template_source(Aws(), STACK, LONG, "my.bucket"))
    assert json.loads(json.dumps(cloudformation.get_template(StackName="big")["TemplateBody"])) == LONG


@pytest.mark.parametrize(
    ("bucket", "words"), [(None, "Set artifactBucket"), ("absent", "absent does not exist")]
)
def test_a_long_template_without_a_bucket_says_what_to_do(sandbox, bucket, words):
    with pytest.raises(KubewrightError, match=words):
        template_source(Aws(), STACK, LONG, bucket)
