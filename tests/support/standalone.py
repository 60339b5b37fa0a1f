"""The CloudFormation export, deployed by the script in its manual page."""

import json
import re
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import boto3

from kubewright.render.standalone import files

PAGE = Path(__file__).parents[2] / "docs" / "cloudformation.md"
ZONES = {f"AvailabilityZone{number}": f"us-west-2{letter}" for number, letter in enumerate("abc", 1)}


def export(blueprint, folder):
    """Writes the export, and gives its stacks' steps."""
    for name, content in files(blueprint).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    steps = map(json.loads, (folder / "deploy-order.jsonl").read_text().splitlines())
    return [step for step in steps if "stack" in step]


def deploy(sandbox, folder, answers=None, bucket=None):
    script = {}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.S)[1], script)
    # boto3's waiter would pause for half a minute, and its default session would outlive this sandbox.
    quick = SimpleNamespace(sleep=lambda _: time.sleep(0.25))
    with patch("botocore.waiter.time", quick), patch.object(boto3, "client", sandbox.client):
        script["deploy"](folder, ZONES | (answers or {}), bucket)


def settled(sandbox, stack):
    """The stack's status once it has stopped changing."""
    while True:
        [found] = sandbox.client("cloudformation").describe_stacks(StackName=stack)["Stacks"]
        if not found["StackStatus"].endswith("_IN_PROGRESS"):
            return found["StackStatus"]
        time.sleep(0.05)


def delete(sandbox, stack):
    cloudformation = sandbox.client("cloudformation")
    id = cloudformation.describe_stacks(StackName=stack)["Stacks"][0]["StackId"]
    cloudformation.delete_stack(StackName=id)
    return settled(sandbox, id)


def reasons(sandbox, stack):
    events = sandbox.client("cloudformation").describe_stack_events(StackName=stack)["StackEvents"]
    return "\n".join(
        e.get("ResourceStatusReason", "") for e in events if e["ResourceStatus"].endswith("FAILED")
    )
