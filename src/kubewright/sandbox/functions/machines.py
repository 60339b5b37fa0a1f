"""Step Functions."""

from __future__ import annotations

import json
import re
import time
import uuid

from kubewright.sandbox.aws import sts
from kubewright.sandbox.core import AwsError, Context, Json, Service, operation
from kubewright.sandbox.functions import states

# AWS ends an execution at 25,000 events, and a state makes at least two.
_STEPS = 12_500


def _follow(ctx: Context, machine: Json, execution: Json) -> None:
    name, data = machine["StartAt"], json.loads(execution["input"])
    began, waited, limit = time.monotonic(), 0, machine.get("TimeoutSeconds", float("inf"))
    ending = {
        "status": "FAILED",
        "error": "States.Runtime",
        "cause": "The execution reached the maximum number of events.",
    }
    try:
        for _ in range(_STEPS):
            if max(waited, time.monotonic() - began) > limit:
                ending = {"status": "TIMED_OUT"}
                break
            waited += machine["States"][name].get("Seconds", 0)
            name, data = states.step(ctx, machine["States"][name], data)
            if name is None:
                ending = {"status": "SUCCEEDED", "output": json.dumps(data)}
                break
    except states.Failure as failure:
        ending |= {"error": failure.error, "cause": failure.cause}
    except (KeyError, TypeError, AttributeError) as error:
        ending["cause"] = f"The state {name} cannot use its input: {error!r}"
    with ctx.locked():
        execution.update(ending, stopDate=ctx.clock.now())


class StepFunctions(Service):
    name = "stepfunctions"

    def reset(self) -> None:
        self._machines: dict[str, Json] = {}
        self._executions: dict[str, Json] = {}

    @property
    def running(self) -> bool:
        return any(execution["status"] == "RUNNING" for execution in list(self._executions.values()))

    def inventory(self, ctx: Context) -> dict[str, Json]:
        machines = self.list_state_machines(ctx, {})["stateMachines"]
        return {f"state-machine/{m['name']}": {"definition": json.loads(m["definition"])} for m in machines}

    @operation
    def create_state_machine(self, ctx: Context, params: Json) -> Json:
        arn = ctx.arn("states", f"stateMachine:{params['name']}")
        if arn in self._machines:
            raise AwsError("StateMachineAlreadyExists", f"State Machine Already Exists: '{arn}'")
        states.parse(params["definition"])
        facts = {
            "stateMachineArn": arn,
            "creationDate": ctx.clock.now(),
            "status": "ACTIVE",
            "type": "STANDARD",
        }
        self._machines[arn] = facts | params
        return facts

    @operation
    def describe_state_machine(self, ctx: Context, params: Json) -> Json:
        if (arn := params["stateMachineArn"]) not in self._machines:
            raise AwsError("StateMachineDoesNotExist", f"State Machine Does Not Exist: '{arn}'")
        return self._machines[arn]

    @operation
    def list_state_machines(self, ctx: Context, params: Json) -> Json:
        return {"stateMachines": [m for arn, m in self._machines.items() if arn.split(":")[3] == ctx.region]}

    @operation
    def update_state_machine(self, ctx: Context, params: Json) -> Json:
        machine = self.describe_state_machine(ctx, params)
        states.parse((machine | params)["definition"])
        machine.update(params)
        return {"updateDate": ctx.clock.now()}

    @operation
    def delete_state_machine(self, ctx: Context, params: Json) -> None:
        self._machines.pop(params["stateMachineArn"], None)

    @operation
    def start_execution(self, ctx: Context, params: Json) -> Json:
        machine = self.describe_state_machine(ctx, params)
        name, text = params.get("name") or str(uuid.uuid4()), params.get("input", "{}")
        if re.search(r"""[\s<>{}\[\]?*"#%\\^|~`$&,;:/]""", name):
            raise AwsError("InvalidName", f"Invalid Name: '{name}'")
        try:
            json.loads(text)
        except ValueError as error:
            raise AwsError(
                "InvalidExecutionInput", f"Invalid State Machine Execution Input: {error}"
            ) from None
        arn = ctx.arn("states", f"execution:{machine['name']}:{name}")
        if twin := self._executions.get(arn):
            if twin["status"] == "RUNNING" and twin["input"] == text:
                return twin
            raise AwsError("ExecutionAlreadyExists", f"Execution Already Exists: '{arn}'")
        facts = {
            "executionArn": arn,
            "name": name,
            "input": text,
            "status": "RUNNING",
            "startDate": ctx.clock.now(),
        }
        execution = self._executions[arn] = params | facts
        acting = ctx.acting_as("states", sts.session_arn(ctx, machine["roleArn"], "states"))
        ctx.clock.spawn(_follow, acting, states.parse(machine["definition"]), execution)
        return execution

    @operation
    def describe_execution(self, ctx: Context, params: Json) -> Json:
        if (arn := params["executionArn"]) not in self._executions:
            raise AwsError("ExecutionDoesNotExist", f"Execution Does Not Exist: '{arn}'")
        return self._executions[arn]

    @operation
    def list_executions(self, ctx: Context, params: Json) -> Json:
        arn, status = self.describe_state_machine(ctx, params)["stateMachineArn"], params.get("statusFilter")
        found = [
            e
            for e in self._executions.values()
            if e["stateMachineArn"] == arn and status in (None, e["status"])
        ]
        return {"executions": found[::-1]}
