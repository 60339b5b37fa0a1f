"""Karpenter's interruption queue, and the rules that feed it."""

from __future__ import annotations

from kubewright.blueprint.partitions import partition_named
from kubewright.blueprint.values import AccountId, text
from kubewright.render.terraform.hcl import call
from kubewright.render.terraform.module import Source

_RULE = "aws_cloudwatch_event_rule"


def _queue(source: Source) -> None:
    arguments = source.properties.arguments(
        name="QueueName",
        message_retention_seconds="MessageRetentionPeriod",
        sqs_managed_sse_enabled="SqsManagedSseEnabled",
    )
    # The provider imports by this form of the address only, whichever endpoint made the queue.
    blueprint = source.module.blueprint
    host = f"sqs.{blueprint.region}.{partition_named(blueprint.partition).dns_suffix}"
    url = text(f"https://{host}/", AccountId(), f"/{arguments['name']}")
    # The provider's default is the limit that SQS had until 2025, and an import would lower it to that.
    source.declare("aws_sqs_queue", {**arguments, "max_message_size": 1 << 20}, import_id=url, tagged=True)


def _queue_policy(source: Source) -> None:
    policy = call("jsonencode", source.properties.take("PolicyDocument"))
    for queue in source.properties.take("Queues"):
        own = source.module.target(queue)
        arguments = {"queue_url": queue, "policy": policy}
        source.declare("aws_sqs_queue_policy", arguments, import_id=own.import_id if own else queue)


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
