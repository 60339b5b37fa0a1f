"""Ref, the Fn:: functions and conditions."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from ipaddress import ip_network
from itertools import islice
from typing import Any

from kubewright.sandbox.aws.zones import zones_of
from kubewright.sandbox.cloudformation.definition import Definition
from kubewright.sandbox.cloudformation.resource import Resource, ResourceFailed
from kubewright.sandbox.cloudformation.schemas import as_text, dig
from kubewright.sandbox.cloudformation.template import VARIABLE, needs
from kubewright.sandbox.core import Context, Json

_NO_VALUE = object()
_DYNAMIC = re.compile(r"\{\{resolve:([\w-]+):([^}]+)\}\}")


class NotYetKnown(Exception):
    """The value comes from a resource that does not exist yet."""


def _wrong(message: str) -> ResourceFailed:
    return ResourceFailed(f"Template error: {message}")


def _text(value: Any, function: str) -> str:
    if isinstance(value, dict | list) or value is _NO_VALUE:
        raise _wrong(f"{function} needs a string here, not {value}")
    return str(as_text(value))


@dataclass
class Scope:
    ctx: Context
    stack_name: str
    stack_id: str
    definition: Definition
    resource: Callable[[str], Resource | None]
    export: Callable[[str], str]
    _conditions: dict[str, bool] = field(default_factory=dict)

    def active(self, section: str) -> Json:
        """The resources or outputs whose condition holds."""
        entries = self.definition.template.get(section, {})
        return {name: e for name, e in entries.items() if "Condition" not in e or self.holds(e["Condition"])}

    def graph(self) -> dict[str, set[str]]:
        resources = self.active("Resources")
        return {name: needs(entry) & resources.keys() for name, entry in resources.items()}

    def holds(self, condition: str) -> bool:
        if condition not in self._conditions:
            conditions = self.definition.template.get("Conditions", {})
            if condition not in conditions:
                raise _wrong(f"unresolved condition dependency {condition}")
            self._conditions[condition] = self._truth(conditions[condition])
        return self._conditions[condition]

    def _truth(self, value: Any) -> bool:
        match value:
            case {"Condition": str(name)}:
                return self.holds(name)
            case {"Fn::Equals": [left, right]}:
                return bool(as_text(self.value(left)) == as_text(self.value(right)))
            case {"Fn::Not": [inner]}:
                return not self._truth(inner)
            case {"Fn::And": list(parts)}:
                return all(map(self._truth, parts))
            case {"Fn::Or": list(parts)}:
                return any(map(self._truth, parts))
        raise _wrong(f"conditions can only be boolean operations on parameters and other conditions: {value}")

    def fields(self, entries: Json) -> Json:
        return {key: found for key, item in entries.items() if (found := self.value(item)) is not _NO_VALUE}

    def value(self, value: Any) -> Any:
        if isinstance(value, list):
            return [found for item in value if (found := self.value(item)) is not _NO_VALUE]
        if isinstance(value, dict):
            name = str(next(iter(value))) if len(value) == 1 else ""
            value = (
                self._function(name, value[name])
                if name == "Ref" or name.startswith("Fn::")
                else self.fields(value)
            )
        return _DYNAMIC.sub(self._dynamic, value) if isinstance(value, str) else value

    def _dynamic(self, found: re.Match[str]) -> str:
        if found[1] != "ssm":
            raise ResourceFailed(f"The sandbox does not model {found[1]} references.")
        return str(self.ctx.call("ssm", "GetParameter", Name=found[2])["Parameter"]["Value"])

    def _function(self, name: str, argument: Any) -> Any:
        match name, argument:
            case "Fn::If", [str(condition), yes, no]:
                return self.value(yes if self.holds(condition) else no)
            case "Fn::Sub", str(text):
                return self._substitute(text, {})
            case "Fn::Sub", [str(text), dict(given)]:
                return self._substitute(text, self.fields(given))
        match name, self.value(argument):
            case "Ref", str(target):
                return self._ref(target)
            case "Fn::GetAtt", str(text):
                return self._attribute(*text.partition(".")[::2])
            case "Fn::GetAtt", [str(target), str(attribute)]:
                return self._attribute(target, attribute)
            case "Fn::ImportValue", str(export):
                return self.export(export)
            case "Fn::Join", [str(between), list(items)]:
                return between.join(_text(item, name) for item in items)
            case "Fn::Split", [str(between), str(text)] if between:
                return text.split(between)
            case "Fn::Select", [index, list(items)] if str(index).isdigit():
                if int(index) >= len(items):
                    raise _wrong(f"Fn::Select cannot select nonexistent value at index {index}")
                return items[int(index)]
            case "Fn::Base64", str(text):
                return base64.b64encode(text.encode()).decode()
            case "Fn::FindInMap", [str(), _, _] as keys:
                if (found := dig(self.definition.template.get("Mappings"), as_text(keys))) is None:
                    raise _wrong(f"Unable to get mapping for {'::'.join(as_text(keys))}")
                return found
            case "Fn::GetAZs", str(region):
                return [
                    z["ZoneName"]
                    for z in zones_of(region or self.ctx.region)
                    if z["ZoneType"] == "availability-zone"
                ]
            case "Fn::Cidr", [str(block), count, bits]:
                return _blocks(block, count, bits)
        raise _wrong(f"{name} is not a function, or does not take {argument}")

    def _ref(self, name: str) -> Any:
        known = {
            "AWS::AccountId": self.ctx.account,
            "AWS::NotificationARNs": [],
            "AWS::NoValue": _NO_VALUE,
            "AWS::Partition": self.ctx.partition,
            "AWS::Region": self.ctx.region,
            "AWS::StackId": self.stack_id,
            "AWS::StackName": self.stack_name,
            "AWS::URLSuffix": self.ctx.dns_suffix,
            **self.definition.values,
        }
        return known[name] if name in known else self._made(name).physical_id

    def _made(self, name: str) -> Resource:
        entry = self.definition.template["Resources"].get(name)
        if entry is None or ("Condition" in entry and not self.holds(entry["Condition"])):
            raise ResourceFailed(f"Template format error: Unresolved resource dependencies [{name}]")
        if (resource := self.resource(name)) is None:
            raise NotYetKnown(name)
        return resource

    def _attribute(self, name: str, attribute: str) -> Any:
        resource = self._made(name)
        for found in (resource.attributes.get(attribute), dig(resource.attributes, attribute.split("."))):
            if found is not None:
                return found
        raise ResourceFailed(f"Requested attribute {attribute} does not exist for {name} ({resource.type})")

    def _substitute(self, text: str, given: Json) -> str:
        def fill(found: re.Match[str]) -> str:
            name = found[1]
            if name.startswith("!"):
                return f"${{{name[1:]}}}"
            value = (
                given[name] if name in given else self._function("Fn::GetAtt" if "." in name else "Ref", name)
            )
            return _text(value, "Fn::Sub")

        return VARIABLE.sub(fill, text)


def _blocks(block: str, count: Any, bits: Any) -> list[str]:
    try:
        network = ip_network(block, strict=False)
        found = [
            str(b) for b in islice(network.subnets(new_prefix=network.max_prefixlen - int(bits)), int(count))
        ]
    except (ValueError, TypeError) as error:
        raise _wrong(f"Fn::Cidr: {error}") from None
    if len(found) < int(count):
        raise _wrong(f"Fn::Cidr: {block} does not hold {count} such blocks")
    return found
