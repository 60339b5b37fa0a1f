"""What a request asks a stack to be: template, parameters, tags and role."""

from __future__ import annotations

import re
from dataclasses import dataclass

from kubewright.sandbox.aws import sts
from kubewright.sandbox.aws.filters import tag_map
from kubewright.sandbox.cloudformation import template as templates
from kubewright.sandbox.cloudformation.resource import tag_list
from kubewright.sandbox.cloudformation.schemas import as_text
from kubewright.sandbox.cloudformation.template import invalid
from kubewright.sandbox.core import AwsError, Context, Json
from kubewright.sandbox.core.errors import not_modelled

_FROM_SSM = "AWS::SSM::Parameter::Value<"
# Parameter types whose value must exist: the call that finds it, and that call's argument.
_LOOKUPS = {
    "AWS::EC2::VPC::Id": ("DescribeVpcs", "VpcIds"),
    "AWS::EC2::Subnet::Id": ("DescribeSubnets", "SubnetIds"),
    "AWS::EC2::SecurityGroup::Id": ("DescribeSecurityGroups", "GroupIds"),
    "AWS::EC2::Image::Id": ("DescribeImages", "ImageIds"),
    "AWS::EC2::KeyPair::KeyName": ("DescribeKeyPairs", "KeyNames"),
    "AWS::EC2::AvailabilityZone::Name": ("DescribeAvailabilityZones", "ZoneNames"),
}


@dataclass(frozen=True)
class Definition:
    body: str
    template: Json
    given: dict[str, str]
    values: dict[str, str | list[str]]
    """What Ref gives for each parameter."""
    tags: dict[str, str]
    capabilities: list[str]
    role: str | None

    def described(self) -> Json:
        parameters = []
        for name, declared in self.template.get("Parameters", {}).items():
            value = self.values[name]
            resolved = value if isinstance(value, str) else ",".join(value)
            parameters.append(
                {
                    "ParameterKey": name,
                    "ParameterValue": "****"
                    if as_text(declared.get("NoEcho")) == "true"
                    else self.given[name],
                    "ResolvedValue": resolved if declared["Type"].startswith(_FROM_SSM) else None,
                }
            )
        return {
            "Parameters": parameters or None,
            "Tags": tag_list(self.tags),
            "Capabilities": self.capabilities or None,
            "RoleARN": self.role,
        }


def checked_role(ctx: Context, params: Json) -> str | None:
    role: str | None = params.get("RoleARN")
    if role and not sts.trusts(ctx, role, "Service", "cloudformation.amazonaws.com"):
        raise invalid(f"Role {role} is invalid or cannot be assumed")
    return role


def read(ctx: Context, params: Json, previous: Definition | None) -> Definition:
    if params.get("NotificationARNs") or params.get("RollbackConfiguration", {}).get("RollbackTriggers"):
        raise not_modelled("a stack's notifications and rollback triggers")
    if previous and params.get("UsePreviousTemplate"):
        body, template = previous.body, previous.template
    else:
        body = templates.body_of(ctx, params)
        template = templates.parse(body)
    needed, granted = templates.capability(template), params.get("Capabilities", [])
    if needed and not {needed, "CAPABILITY_NAMED_IAM"} & set(granted):
        raise AwsError("InsufficientCapabilitiesException", f"Requires capabilities : [{needed}]")
    tags = tag_map(params["Tags"]) if "Tags" in params else previous.tags if previous else {}
    if any(key.lower().startswith("aws:") for key in tags):
        raise invalid("aws: prefixed tag key names are not allowed for external use.")
    declared = template.get("Parameters", {})
    given = _given(declared, params.get("Parameters", []), previous.given if previous else {})
    values = {name: _value(ctx, name, declared[name], text) for name, text in given.items()}
    role = checked_role(ctx, params) or (previous.role if previous else None)
    return Definition(body, template, given, values, tags, granted, role)


def _given(declared: Json, sent: list[Json], previous: dict[str, str]) -> dict[str, str]:
    given = {name: as_text(rules["Default"]) for name, rules in declared.items() if "Default" in rules}
    for parameter in sent:
        name = parameter.get("ParameterKey", "")
        if parameter.get("UsePreviousValue") and name not in previous:
            raise invalid(
                f"Invalid input for parameter key {name}. Cannot specify usePreviousValue as true for "
                "a parameter key not in the previous template"
            )
        given[name] = (
            previous[name] if parameter.get("UsePreviousValue") else parameter.get("ParameterValue", "")
        )
    if unknown := sorted(given.keys() - declared.keys()):
        raise invalid(f"Parameters: [{', '.join(unknown)}] do not exist in the template")
    if missing := sorted(declared.keys() - given.keys()):
        raise invalid(f"Parameters: [{', '.join(missing)}] must have values")
    return given


def _value(ctx: Context, name: str, rules: Json, text: str) -> str | list[str]:
    kind = rules["Type"]
    ctx = ctx.acting_as("cloudformation")
    if kind.startswith(_FROM_SSM):
        found = ctx.call("ssm", "GetParameters", Names=[text])["Parameters"]
        if not found:
            raise invalid(f"Unable to fetch parameters [{text}] from parameter store for this account.")
        kind, text = kind.removeprefix(_FROM_SSM)[:-1], found[0]["Value"]
    is_list = kind.startswith("List<") or kind == "CommaDelimitedList"
    items = [item.strip() for item in text.split(",")] if is_list else [text]
    kind = kind.removeprefix("List<").removesuffix(">")
    for item in items:
        if broken := _broken_rule(kind, rules, item):
            raise invalid(f"Parameter '{name}' must {broken}")
    if kind in _LOOKUPS:
        try:
            ctx.call("ec2", _LOOKUPS[kind][0], **{_LOOKUPS[kind][1]: items})
        except AwsError:
            raise invalid(
                f"Parameter validation failed: parameter value {text} for parameter name {name} does "
                "not exist"
            ) from None
    return items if is_list else text


def _broken_rule(kind: str, rules: Json, text: str) -> str | None:
    if "AllowedValues" in rules and text not in as_text(rules["AllowedValues"]):
        return "be one of AllowedValues"
    if "AllowedPattern" in rules and not re.fullmatch(rules["AllowedPattern"], text):
        return f"match pattern {rules['AllowedPattern']}"
    if kind == "Number" and not re.fullmatch(r"-?\d+(\.\d+)?", text):
        return "be a number."
    size, word = (float(text), "Value") if kind == "Number" else (len(text), "Length")
    fits = float(rules.get(f"Min{word}", size)) <= size <= float(rules.get(f"Max{word}", size))
    return None if fits else f"lie between Min{word} and Max{word}"
