"""A stack within a stack."""

from __future__ import annotations

from kubewright.sandbox.cloudformation.resource import (
    Resource,
    ResourceFailed,
    ResourceType,
    resource_type,
    tag_list,
)
from kubewright.sandbox.cloudformation.stack import STACK_TYPE, Stack
from kubewright.sandbox.cloudformation.stacks import Stacks
from kubewright.sandbox.core import AwsError, Json, times


def _stack(r: Resource, id: str) -> Stack:
    return r.ctx.host.service(Stacks).region(r.ctx).get(id)


def _request(r: Resource) -> Json:
    given = r.properties.get("Parameters", {})
    return {
        "Parameters": [{"ParameterKey": key, "ParameterValue": value} for key, value in given.items()],
        "Capabilities": _stack(r, r.stack_id).definition.capabilities,
        "Tags": tag_list(r.tags(system=False)),
        **r.pick("TemplateURL"),
    }


@resource_type(STACK_TYPE)
class NestedStack(ResourceType):
    takes, modelled = times.NONE, "TemplateURL Parameters Tags TimeoutInMinutes"

    def _await(self, r: Resource, wanted: str) -> None:
        stack = _stack(r, r.physical_id)
        r.ctx.clock.wait_until(lambda: not stack.status.endswith("IN_PROGRESS"))
        if stack.status != wanted:
            cause = stack.reason or f"Currently in {stack.status}"
            raise ResourceFailed(
                f"Embedded stack {stack.id} was not successfully {wanted.partition('_')[0].lower()}d: {cause}"
            )
        r.attributes = {f"Outputs.{output['OutputKey']}": output["OutputValue"] for output in stack.outputs}

    def create(self, r: Resource) -> None:
        params = _request(r) | r.pick("TimeoutInMinutes")
        with r.ctx.locked():
            made = r.ctx.call(
                "cloudformation",
                "CreateStack",
                StackName=r.generated_name(128),
                DisableRollback=True,
                **params,
            )
            r.physical_id = made["StackId"]
            _stack(r, r.physical_id).parent = _stack(r, r.stack_id)
        self._await(r, "CREATE_COMPLETE")

    def update(self, r: Resource, old: Resource) -> None:
        try:
            r.ctx.call("cloudformation", "UpdateStack", StackName=r.physical_id, **_request(r))
        except AwsError as error:
            if "No updates" in error.message:
                return
            raise
        self._await(r, "UPDATE_COMPLETE")

    def delete(self, r: Resource) -> None:
        r.ctx.call("cloudformation", "DeleteStack", StackName=r.physical_id)
        self._await(r, "DELETE_COMPLETE")
