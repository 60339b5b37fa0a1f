"""Calling EKS for a resource, and waiting as CloudFormation does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from kubewright.sandbox.cloudformation.resource import Resource, ResourceFailed, ResourceType
from kubewright.sandbox.core import AwsError, Json, times

# What EKS says while another change is under way, or while IAM is still telling it of a new role.
_BUSY = ("in progress", "currently")
_NEW_ROLE = ("does not exist", "invalid principal", "Misconfigured PodExecutionRole")


def camel(value: Any) -> Any:
    """Properties in the API's spelling. Not for maps whose keys are the user's."""
    if isinstance(value, dict):
        return {key[0].lower() + key[1:]: camel(inner) for key, inner in value.items()}
    return [camel(inner) for inner in value] if isinstance(value, list) else value


def asked(r: Resource, *names: str) -> Json:
    params: Json = camel(r.pick(*names))
    return params


def pairs(entries: list[Json]) -> dict[str, str]:
    return {entry["key"]: entry["value"] for entry in entries}


def write(r: Resource, operation: str, **params: Any) -> Json:
    waited = 0.0
    while True:
        try:
            return r.ctx.call("eks", operation, **params)
        except AwsError as error:
            busy = error.code == "ResourceInUseException" and any(word in error.message for word in _BUSY)
            if not busy and (waited > 2 or not any(word in error.message for word in _NEW_ROLE)):
                raise
            r.ctx.clock.sleep(0 if busy else 2)
            r.ctx.clock.pause(0.05)
            waited += 0 if busy else 0.05


def updated(r: Resource, operation: str, whose: Json, **params: Any) -> None:
    """Start an update and see it end. `whose` names its owner as DescribeUpdate wants."""
    key = write(r, operation, **params)["update"]["id"]

    def ended() -> Json | None:
        update: Json = r.ctx.quiet.call("eks", "DescribeUpdate", updateId=key, **whose)["update"]
        return None if update["status"] == "InProgress" else update

    for error in (r.ctx.clock.wait_until(ended) or {}).get("errors", []):
        raise ResourceFailed(f"Update failed: {error['errorCode']}: {error['errorMessage']}")


def retag(r: Resource, old: Resource, arn: str) -> None:
    before, after = old.tags(system=False), r.tags(system=False)
    if gone := sorted(before.keys() - after.keys()):
        r.ctx.call("eks", "UntagResource", resourceArn=arn, tagKeys=gone)
    if after and after != before:
        r.ctx.call("eks", "TagResource", resourceArn=arn, tags=after)


class EksType(ResourceType):
    """A type whose `notes["key"]` names it to its Describe and Delete calls."""

    takes = times.NONE
    noun = ""
    """What follows `Describe` and `Delete`."""

    def facts(self, r: Resource) -> Json:
        reply = r.ctx.quiet.call("eks", f"Describe{self.noun}", **r.notes["key"])
        facts: Json = next(value for key, value in reply.items() if key != "ResponseMetadata")
        return facts

    def _until(self, r: Resource, done: Callable[[str], bool]) -> Json:
        return (
            r.ctx.clock.wait_until(lambda: facts if done((facts := self.facts(r))["status"]) else None) or {}
        )

    def created(self, r: Resource) -> Json:
        facts = self._until(r, lambda status: status != "CREATING")
        if facts["status"].endswith("FAILED"):
            raise ResourceFailed(_reason(facts))
        return facts

    def delete(self, r: Resource) -> None:
        self.deleted(r)

    def deleted(self, r: Resource, **params: Any) -> None:
        write(r, f"Delete{self.noun}", **r.notes["key"], **params)
        try:
            facts = self._until(r, lambda status: status != "DELETING")
        except AwsError as error:
            if error.code != "ResourceNotFoundException":
                raise
        else:
            raise ResourceFailed(_reason(facts))


def _reason(facts: Json) -> str:
    issues = [f"Issue(Code={i['code']}, Message={i['message']})" for i in facts["health"]["issues"]]
    return f"[{', '.join(issues)}]"
