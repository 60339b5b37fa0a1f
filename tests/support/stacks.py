"""Deploying templates with boto3 alone."""

import json
import time


def template(outputs=None, **resources):
    return {"Resources": resources, **({"Outputs": outputs} if outputs else {})}


def resource(type, attributes=None, /, **properties):
    return {
        "Type": type if "Custom" in type else f"AWS::{type}",
        "Properties": properties,
        **(attributes or {}),
    }


def attribute(name, key):
    return {"Fn::GetAtt": [name, key]}


class Stack:
    """Each operation waits for the stack to settle, and returns its status."""

    def __init__(self, sandbox, name="demo"):
        self.api = sandbox.client("cloudformation")
        self.name = self.id = name

    def _request(self, body, options):
        text = body if isinstance(body, str) else json.dumps(body)
        return {
            "StackName": self.name,
            "TemplateBody": text,
            "Capabilities": ["CAPABILITY_NAMED_IAM"],
            **options,
        }

    @property
    def described(self):
        return self.api.describe_stacks(StackName=self.id)["Stacks"][0]

    @property
    def outputs(self):
        return {output["OutputKey"]: output["OutputValue"] for output in self.described.get("Outputs", [])}

    @property
    def ids(self):
        found = self.api.describe_stack_resources(StackName=self.id)["StackResources"]
        return {each["LogicalResourceId"]: each.get("PhysicalResourceId") for each in found}

    @property
    def events(self):
        """Oldest first."""
        pages = self.api.get_paginator("describe_stack_events").paginate(StackName=self.id)
        return pages.build_full_result()["StackEvents"][::-1]

    @property
    def reasons(self):
        bad = [
            event
            for event in self.events
            if any(word in event["ResourceStatus"] for word in ("FAIL", "ROLLBACK"))
        ]
        return " | ".join(
            f"{event['LogicalResourceId']}: {event.get('ResourceStatusReason')}" for event in bad
        )

    def settle(self):
        while (status := self.described["StackStatus"]).endswith("IN_PROGRESS"):
            time.sleep(0.02)
        return status

    def start(self, body, **options):
        self.id = self.api.create_stack(**self._request(body, options))["StackId"]

    def create(self, body, **options):
        self.start(body, **options)
        return self.settle()

    def update(self, body, **options):
        self.api.update_stack(**self._request(body, options))
        return self.settle()

    def delete(self, **options):
        self.api.delete_stack(StackName=self.name, **options)
        return self.settle()

    def change_set(self, body, name="next", **options):
        made = self.api.create_change_set(ChangeSetName=name, **self._request(body, options))
        self.id = made["StackId"]
        return self.api.describe_change_set(ChangeSetName=made["Id"])
