"""Stack policies: once a stack has one, an update may do only what it allows."""

from __future__ import annotations

import json
from fnmatch import fnmatchcase

from kubewright.sandbox.cloudformation.resource import Resource, ResourceFailed
from kubewright.sandbox.cloudformation.template import invalid, stored_text
from kubewright.sandbox.core import Context, Json


def read(ctx: Context, params: Json, key: str = "StackPolicy") -> str | None:
    text: str | None = (
        stored_text(ctx, params[f"{key}URL"]) if f"{key}URL" in params else params.get(f"{key}Body")
    )
    try:
        valid = text is None or all(
            s["Effect"] in ("Allow", "Deny")
            and s["Principal"] == "*"
            and all(k in s or f"Not{k}" in s for k in ("Action", "Resource"))
            for s in _statements(text)
        )
    except (ValueError, KeyError, TypeError):
        valid = False
    if not valid:
        raise invalid("Error validating stack policy: Invalid stack policy")
    return text


def _statements(policy: str) -> list[Json]:
    found = json.loads(policy)["Statement"]
    return found if isinstance(found, list) else [found]


def _matches(patterns: str | list[str], value: str) -> bool:
    return any(
        fnmatchcase(value, pattern) for pattern in ([patterns] if isinstance(patterns, str) else patterns)
    )


def _covers(statement: Json, action: str, r: Resource) -> bool:
    named = all(
        _matches(statement[key], value) if key in statement else not _matches(statement[f"Not{key}"], value)
        for key, value in (("Action", action), ("Resource", f"LogicalResourceId/{r.logical_id}"))
    )
    conditions = statement.get("Condition", {}).values()
    return named and all(_matches(condition.get("ResourceType", []), r.type) for condition in conditions)


def enforce(policy: str | None, verb: str, r: Resource) -> None:
    if policy is None:
        return
    action = f"Update:{verb}"
    effects = {statement["Effect"] for statement in _statements(policy) if _covers(statement, action, r)}
    if effects != {"Allow"}:
        raise ResourceFailed(
            f"Action denied by stack policy: it does not allow [{action}] for resource "
            f"[LogicalResourceId/{r.logical_id}]"
        )
