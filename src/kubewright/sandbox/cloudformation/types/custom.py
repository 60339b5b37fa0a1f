"""Custom resources: CloudFormation's side of the protocol."""

from __future__ import annotations

import json
import uuid

from kubewright.sandbox.cloudformation.resource import Resource, ResourceFailed, ResourceType, resource_type
from kubewright.sandbox.cloudformation.schemas import CUSTOM, as_text
from kubewright.sandbox.core import Json, Service, control, times
from kubewright.sandbox.functions.lambdas import Lambda
from kubewright.sandbox.functions.machines import StepFunctions

_REPLY_BYTES = 4096
_ECHOED = ("RequestId", "StackId", "LogicalResourceId")


class Exchanges(Service):
    """Each request that was sent to a provider, with every reply to it."""

    name = "cloudformation"

    def reset(self) -> None:
        self.exchanges: dict[str, Json] = {}
        self.deliveries = 1

    @control
    def respond(self, token: str, body: str) -> None:
        """This is the ResponseURL."""
        if token not in self.exchanges:
            raise ValueError("No request has this ResponseURL.")
        self.exchanges[token]["replies"].append(body)

    @control
    def custom_resource_exchanges(self) -> list[Json]:
        return list(self.exchanges.values())

    @control
    def repeat_events(self, times: int = 2) -> None:
        self.deliveries = times


def _checked_reply(event: Json, body: str) -> Json:
    if len(body.encode()) > _REPLY_BYTES:
        raise ResourceFailed("Response object is too long.")
    try:
        reply = dict(json.loads(body))
    except (ValueError, TypeError):
        raise ResourceFailed("Response is not valid JSON") from None
    if reply.get("Status") not in ("SUCCESS", "FAILED") or any(
        reply.get(key) != event[key] for key in _ECHOED
    ):
        raise ResourceFailed("Invalid Response object: it needs a Status, and the request's own ids")
    id = reply.get("PhysicalResourceId")
    if not isinstance(id, str) or not 0 < len(id) <= 1024:
        raise ResourceFailed("Invalid PhysicalResourceId")
    if event["RequestType"] == "Delete" and id != event["PhysicalResourceId"]:
        raise ResourceFailed("Invalid PhysicalResourceId: it cannot change during deletion")
    if any(isinstance(value, dict) for value in (reply.get("Data") or {}).values()):
        raise ResourceFailed(
            "Invalid Response object: Value of property Data must be an object with simple values"
        )
    return reply


@resource_type(CUSTOM)
class CustomResource(ResourceType):
    takes = times.NONE

    def create(self, r: Resource) -> None:
        self._ask(r, RequestType="Create")

    def update(self, r: Resource, old: Resource) -> None:
        if "ServiceToken" in r.changed(old):
            r.properties = old.properties
            raise ResourceFailed("Modifying service token is not allowed.")
        self._ask(
            r, RequestType="Update", PhysicalResourceId=r.physical_id, OldResourceProperties=old.properties
        )

    def delete(self, r: Resource) -> None:
        self._ask(r, RequestType="Delete", PhysicalResourceId=r.physical_id)

    def _ask(self, r: Resource, **facts: object) -> None:
        host, id = r.ctx.host, str(uuid.uuid4())
        event: Json = {
            "ServiceToken": r.properties["ServiceToken"],
            "ResponseURL": f"{host.url}/_sandbox/respond/{id}",
            "StackId": r.stack_id,
            "RequestId": id,
            "LogicalResourceId": r.logical_id,
            "ResourceType": r.type,
            "ResourceProperties": r.properties,
            **facts,
        }
        replies: list[str] = []
        with r.ctx.locked():
            host.service(Exchanges).exchanges[id] = {"request": event, "replies": replies}
        for _ in range(host.service(Exchanges).deliveries):
            r.ctx.call(
                "lambda",
                "Invoke",
                FunctionName=event["ServiceToken"],
                InvocationType="Event",
                Payload=json.dumps(event),
            )
        # From here on the provider may have made something, so a rollback must send it a Delete.
        r.physical_id = r.physical_id or r.generated_name(128)
        r.ctx.clock.wait_until(lambda: replies, int(r.properties.get("ServiceTimeout", 3600)))
        # Code takes real time at any scale, so the wait lasts for as long as any runs.
        r.ctx.clock.wait_until(
            lambda: replies or not (host.service(Lambda).running or host.service(StepFunctions).running)
        )
        if not replies:
            raise ResourceFailed(
                "CloudFormation did not receive a response from your Custom Resource. Please check "
                f"your logs for requestId [{id}]."
            )
        reply = _checked_reply(event, replies[0])
        if reply["Status"] == "SUCCESS" or event["RequestType"] == "Create":
            r.physical_id = reply["PhysicalResourceId"]
        if reply["Status"] == "FAILED":
            raise ResourceFailed(
                "Received response status [FAILED] from custom resource. Message returned: "
                f"{reply.get('Reason')} (RequestId: {id})"
            )
        r.attributes = as_text(reply.get("Data") or {})
