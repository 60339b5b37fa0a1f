"""Karpenter's interruption queue, and the rules that feed it."""

from __future__ import annotations

from kubewright.blueprint.values import text
from kubewright.render.terraform.hcl import call
from kubewright.render.terraform.module import Source

_RULE = "aws_cloudwatch_event_rule"


def _queue(source: Source) -> None:
    arguments = source.properties.arguments(
        name="QueueName",
        message_retention_seconds="MessageRetentionPeriod",
        sqs_managed_sse_enabled="SqsManagedSseEnabled",
    )
    source.declare("aws_sqs_queue", arguments, tagged=True)


def _queue_policy(source: Source) -> None:
    policy = call("jsonencode", source.properties.take("PolicyDocument"))
    for queue in source.properties.take("Queues"):
        source.declare("aws_sqs_queue_policy", {"queue_url": queue, "policy": policy}, import_id=queue)


def _rule(source: Source) -> None:
    p = source.properties
    arguments = {**source.naming(_RULE, None), "event_pattern": call("jsonencode", p.take("EventPattern"))}
    rule = source.declare(_RULE, arguments, import_id=text("default/", source.pointer), tagged=True)
    for target in p.children("Targets"):
        id = target.take("Id")
        source.declare(
            "aws_cloudwatch_event_target",
            {"rule": rule.attribute("name"), "target_id": id, **target.arguments("Arn")},
            import_id=text("default/", source.pointer, f"/{id}"),
            name=rule.name,
        )


TYPES = {"AWS::SQS::Queue": _queue, "AWS::SQS::QueuePolicy": _queue_policy, "AWS::Events::Rule": _rule}
