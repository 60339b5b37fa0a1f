"""A part of the Amazon States Language: Task on Lambda, Choice, Wait, Pass, Succeed and Fail, with
JSONPath.
"""

from __future__ import annotations

import json
import operator
import re
from collections import Counter
from typing import Any

from kubewright.sandbox.core import AwsError, Context, Json
from kubewright.sandbox.core.errors import not_modelled

_FLOW = {"Type", "Comment", "Next", "End", "InputPath", "OutputPath"}
_FIELDS = {
    "Task": _FLOW | {"Resource", "Parameters", "ResultSelector", "ResultPath", "Retry", "Catch"},
    "Pass": _FLOW | {"Result", "Parameters", "ResultPath"},
    "Wait": _FLOW | {"Seconds", "SecondsPath"},
    "Choice": _FLOW | {"Choices", "Default"},
    "Succeed": _FLOW,
    "Fail": {"Type", "Comment", "Error", "Cause"},
}
_COMPARISONS = {
    "Equals": operator.eq,
    "LessThan": operator.lt,
    "GreaterThan": operator.gt,
    "LessThanEquals": operator.le,
    "GreaterThanEquals": operator.ge,
}
_STATE_BYTES = 262_144
# Even with no modelled time, a Wait must let the rest of the sandbox get on.
_SHORTEST_WAIT = 0.03


class Failure(Exception):
    def __init__(self, error: str, cause: str) -> None:
        super().__init__(error)
        self.error, self.cause = error, cause


def parse(text: str) -> Json:
    try:
        machine = json.loads(text)
        states, targets = machine["States"], [machine["StartAt"]]
        for name, state in states.items():
            if unknown := state.keys() - _FIELDS.get(state["Type"], set()):
                raise not_modelled(f"{', '.join(sorted(unknown))} in a {state['Type']} state")
            if state["Type"] in ("Task", "Pass", "Wait") and ("Next" in state) == bool(state.get("End")):
                raise ValueError(f"{name} needs one of Next and End")
            ways = (state, *state.get("Choices", []), *state.get("Catch", []))
            targets += [way[key] for way in ways for key in ("Next", "Default") if key in way]
        if odd := set(targets) ^ states.keys():
            raise ValueError(f"MISSING_TRANSITION_TARGET: {odd.pop()} is missing or cannot be reached")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise AwsError("InvalidDefinition", f"Invalid State Machine Definition: {error}") from None
    return dict(machine)


def _at(data: Any, path: str | None) -> Any:
    if path is None:
        return {}
    if not re.fullmatch(r"\$(\.[\w-]+)*", path):
        raise Failure("States.Runtime", f"The sandbox does not model the path {path}.")
    for key in path.split(".")[1:]:
        if not isinstance(data, dict) or key not in data:
            raise Failure("States.Runtime", f"The path {path} could not be found in the input.")
        data = data[key]
    return data


def _placed(data: Any, path: str | None, result: Any) -> Any:
    if path is None or path == "$":
        return result if path else data
    key, dot, rest = path.removeprefix("$.").partition(".")
    return {**data, key: _placed(data.get(key, {}), f"${dot}{rest}", result)}


def _filled(pattern: Any, data: Any) -> Any:
    if not isinstance(pattern, dict):
        return pattern
    return {
        k.removesuffix(".$"): _at(data, v) if k.endswith(".$") else _filled(v, data)
        for k, v in pattern.items()
    }


def _holds(rule: Json, data: Any) -> bool:
    if "Not" in rule:
        return not _holds(rule["Not"], data)
    if parts := rule.get("And") or rule.get("Or"):
        return (all if "And" in rule else any)(_holds(part, data) for part in parts)
    if "IsPresent" in rule:
        parent, _, key = rule["Variable"].rpartition(".")
        return bool((key in _at(data, parent)) == rule["IsPresent"])
    for name, wanted in rule.items():
        if compare := _COMPARISONS.get(re.sub("^(String|Numeric|Boolean)", "", name)):
            value = _at(data, rule["Variable"])
            return all(
                isinstance(value, k) == isinstance(wanted, k) for k in (str, bool, int | float)
            ) and compare(value, wanted)
    raise Failure("States.Runtime", f"The sandbox does not model the rule {rule}.")


def _handler(handlers: list[Json], failure: Failure) -> int | None:
    names = {failure.error, "States.ALL", "States.TaskFailed"}
    if failure.error in ("States.Runtime", "States.DataLimitExceeded"):
        return None
    return next((n for n, handler in enumerate(handlers) if names & set(handler["ErrorEquals"])), None)


def _wait(ctx: Context, seconds: float) -> None:
    ctx.clock.sleep(seconds)
    if not ctx.clock.scale:
        ctx.clock.pause(_SHORTEST_WAIT)


def _invoke(ctx: Context, resource: str, data: Any) -> Any:
    wrapped = resource.endswith(":states:::lambda:invoke")
    if not wrapped and ":function:" not in resource:
        raise Failure("States.Runtime", f"The sandbox does not model the resource {resource}.")
    function, event = (data["FunctionName"], data.get("Payload", {})) if wrapped else (resource, data)
    try:
        reply = ctx.call("lambda", "Invoke", FunctionName=function, Payload=json.dumps(event))
    except AwsError as error:
        raise Failure(f"Lambda.{error.code}", error.message) from None
    result = json.loads(reply["Payload"])
    if "FunctionError" in reply:
        raise Failure(result["errorType"], json.dumps(result))
    return {"Payload": result, "StatusCode": 200} if wrapped else result


def _task(ctx: Context, state: Json, data: Any) -> Any:
    attempts: Counter[int] = Counter()
    while True:
        try:
            result = _invoke(ctx, state["Resource"], data)
        except Failure as failure:
            if (n := _handler(state.get("Retry", []), failure)) is None:
                raise
            retry = state["Retry"][n]
            if attempts[n] >= retry.get("MaxAttempts", 3):
                raise
            _wait(ctx, retry.get("IntervalSeconds", 1) * retry.get("BackoffRate", 2) ** attempts[n])
            attempts[n] += 1
        else:
            return _filled(state["ResultSelector"], result) if "ResultSelector" in state else result


def step(ctx: Context, state: Json, raw: Any) -> tuple[str | None, Any]:
    """The next state's name, or None at the end, and this one's output."""
    if len(json.dumps(raw)) > _STATE_BYTES:
        raise Failure("States.DataLimitExceeded", "The state's input exceeds the maximum number of bytes.")
    data, following = _at(raw, state.get("InputPath", "$")), state.get("Next")
    data = _filled(state["Parameters"], data) if "Parameters" in state else data
    match state["Type"]:
        case "Fail":
            raise Failure(state.get("Error", ""), state.get("Cause", ""))
        case "Wait":
            _wait(ctx, state["Seconds"] if "Seconds" in state else _at(data, state["SecondsPath"]))
        case "Choice":
            following = next((c["Next"] for c in state["Choices"] if _holds(c, data)), state.get("Default"))
            if following is None:
                raise Failure("States.NoChoiceMatched", "No choice matched, and there is no default.")
        case "Pass":
            data = _placed(raw, state.get("ResultPath", "$"), state.get("Result", data))
        case "Task":
            try:
                data = _placed(raw, state.get("ResultPath", "$"), _task(ctx, state, data))
            except Failure as failure:
                if (n := _handler(state.get("Catch", []), failure)) is None:
                    raise
                catch, caught = state["Catch"][n], {"Error": failure.error, "Cause": failure.cause}
                return catch["Next"], _placed(raw, catch.get("ResultPath", "$"), caught)
    return following, _at(data, state.get("OutputPath", "$"))
