"""What an update would do, as a change set reports it."""

from __future__ import annotations

from contextlib import suppress
from graphlib import TopologicalSorter
from typing import Any

from kubewright.sandbox.cloudformation import schemas
from kubewright.sandbox.cloudformation.definition import Definition
from kubewright.sandbox.cloudformation.intrinsics import NotYetKnown, Scope
from kubewright.sandbox.cloudformation.resource import Resource
from kubewright.sandbox.cloudformation.stack import STACK_TYPE, Stack
from kubewright.sandbox.cloudformation.template import POLICIES, invalid, references
from kubewright.sandbox.core import Json

_CREATE_ONLY, _CONDITIONAL = "createOnlyProperties", "conditionalCreateOnlyProperties"


def resolve_imports(scope: Scope) -> None:
    """Read each import now, as CloudFormation does before it touches a resource."""

    def walk(value: Any) -> None:
        match value:
            case {"Fn::ImportValue": _}:
                scope.value(value)
            case {"Fn::If": [str(condition), yes, no]}:
                walk(yes if scope.holds(condition) else no)
            case dict() | list():
                for item in value.values() if isinstance(value, dict) else value:
                    walk(item)

    with suppress(NotYetKnown):
        walk([scope.active("Resources"), scope.active("Outputs")])


def refuse_new_types(stack: Stack, definition: Definition) -> None:
    wanted = definition.template["Resources"]
    retyped = [n for n, m in stack.members.items() if n in wanted and wanted[n]["Type"] != m.resource.type]
    if retyped:
        raise invalid(
            "Update of resource type is not permitted. The new template modifies resource type of the "
            f"following resources: [{', '.join(retyped)}]"
        )


def is_empty(stack: Stack, definition: Definition, found: list[Json]) -> bool:
    old = stack.definition
    return (
        not found
        and (old.tags, old.values) == (definition.tags, definition.values)
        and old.template.get("Outputs") == definition.template.get("Outputs")
    )


def changes(stack: Stack, definition: Definition) -> list[Json]:
    scope = stack.scope(definition, set())
    resolve_imports(scope)
    wanted, found = scope.active("Resources"), dict[str, Json]()
    for name in TopologicalSorter(scope.graph()).static_order():
        if (old := scope.resource(name)) is None:
            found[name] = {"Action": "Add", "ResourceType": wanted[name]["Type"], "Scope": [], "Details": []}
        elif details := _details(scope, old, wanted[name], found):
            found[name] = _about(old, "Modify") | _summary(details)
    for name, member in stack.members.items():
        if name not in wanted:
            kept = member.resource.definition.get("DeletionPolicy", "").startswith("Retain")
            found[name] = _about(member.resource, "Remove") | {"PolicyAction": "Retain" if kept else "Delete"}
    return [
        {"Type": "Resource", "ResourceChange": found[name] | {"LogicalResourceId": name}}
        for name in sorted(found)
    ]


def _about(old: Resource, action: str) -> Json:
    return {
        "Action": action,
        "PhysicalResourceId": old.physical_id,
        "ResourceType": old.type,
        "Scope": [],
        "Details": [],
    }


def _summary(details: list[Json]) -> Json:
    needs = {(detail["Target"]["RequiresRecreation"], detail["Evaluation"]) for detail in details}
    maybe = any(need != "Never" for need, _ in needs)
    replacement = "True" if ("Always", "Static") in needs else "Conditional" if maybe else "False"
    return {
        "Replacement": replacement,
        "PolicyAction": "ReplaceAndDelete" if replacement == "True" else None,
        "Scope": sorted({detail["Target"]["Attribute"] for detail in details}),
        "Details": details,
    }


def _detail(attribute: str, name: str | None = None, recreation: str = "Never", **facts: str) -> Json:
    target = {"Attribute": attribute, "Name": name, "RequiresRecreation": recreation}
    return {"Target": target, "Evaluation": "Static", "ChangeSource": "DirectModification"} | facts


def _details(scope: Scope, old: Resource, entry: Json, earlier: dict[str, Json]) -> list[Json]:
    written = entry.get("Properties", {})
    now: Json = {}
    for name, value in written.items():
        try:
            now |= scope.fields({name: value})
        except NotYetKnown:
            now[name] = value
    now = schemas.typed(old.type, now)[0]
    fixed = schemas.differing(old.type, _CREATE_ONLY, old.properties, now)
    unsure = schemas.differing(old.type, _CONDITIONAL, old.properties, now)
    custom = schemas.canonical(old.type) == schemas.CUSTOM
    details = []
    for name in sorted({*now, *old.properties}):
        if now.get(name) != old.properties.get(name):
            recreation = (
                "Always" if name in fixed else "Conditionally" if name in unsure or custom else "Never"
            )
            details.append(
                _detail("Tags", None, recreation)
                if name == "Tags"
                else _detail("Properties", name, recreation)
            )
        details += _knock_on(old.type, name, written.get(name), earlier, custom)
    if old.stack_tags != scope.definition.tags and schemas.takes_tags(old.type):
        details.append(_detail("Tags") | {"ChangeSource": None})
    if old.type == STACK_TYPE:
        details.append(_detail("Properties", Evaluation="Dynamic", ChangeSource="Automatic"))
    return details + [_detail(key) for key in POLICIES if entry.get(key) != old.definition.get(key)]


def _knock_on(type: str, name: str, value: Any, earlier: dict[str, Json], custom: bool) -> list[Json]:
    """CloudFormation cannot tell if a modified resource's attributes will change, so it says they may."""
    details = []
    for reference in dict.fromkeys(references(value)):
        cause, attribute = reference
        replacement = earlier.get(cause, {}).get("Replacement")
        if replacement is None or (replacement == "False" and not attribute):
            continue
        recreation = "Conditionally" if custom else "Never"
        for kind, word in ((_CONDITIONAL, "Conditionally"), (_CREATE_ONLY, "Always")):
            if any(
                p[0] == name and reference in references(schemas.dig(value, p[1:]))
                for p in schemas.paths(type, kind)
            ):
                recreation = word
        facts = {
            "Evaluation": "Static" if replacement == "True" else "Dynamic",
            "ChangeSource": "ResourceAttribute" if attribute else "ResourceReference",
            "CausingEntity": f"{cause}.{attribute}" if attribute else cause,
        }
        details.append(_detail("Properties", name, recreation, **facts))
    return details
