"""Ids such as `sg-1` or `vpc-XXX`, which stand in for one that the file's author did not have.

No account has such a thing, so a template that held it could never deploy. An offline export asks for it instead.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from kubewright.blueprint.graph import Blueprint, Item, Stack
from kubewright.blueprint.values import Join, Parameter, Value

_TYPES = {"ami": "Image", "sg": "SecurityGroup", "subnet": "Subnet", "vpc": "VPC"}
_STAND_IN = re.compile(r"(ami|sg|subnet|vpc)-(?!([0-9a-f]{8}|[0-9a-f]{17})$)\S+")
_HOLDS_IDS = re.compile(r"(Ids?|Groups?|VPC|VPCZoneIdentifier)$|^Subnets")


def as_parameters(blueprint: Blueprint) -> tuple[Blueprint, list[str]]:
    """The blueprint with a parameter for each stand-in, and the stand-ins."""
    found: dict[str, Parameter] = {}

    def changed(key: str, value: Value) -> Value:
        if isinstance(value, str):
            if not (_HOLDS_IDS.search(key) and (match := _STAND_IN.fullmatch(value))):
                return value
            kind = _TYPES[match[1]]
            name = f"{kind}{sum(each.startswith(match[1]) for each in found) + 1}"
            return found.setdefault(
                value, Parameter(name, f"What {value} stands for", f"AWS::EC2::{kind}::Id")
            )
        if isinstance(value, Join):
            return replace(value, items=changed(key, value.items))
        if isinstance(value, Mapping) and key not in ("Tags", "Labels"):
            return {name: changed(str(name), item) for name, item in value.items()}
        return [changed(key, item) for item in value] if isinstance(value, list | tuple) else value

    def revised(item: Item) -> Item:
        if not isinstance(item, Stack):
            return item
        resources = {
            id: replace(each, properties={key: changed(key, value) for key, value in each.properties.items()})
            for id, each in item.resources.items()
        }
        outputs = {
            name: replace(each, value=changed(name, each.value)) for name, each in item.outputs.items()
        }
        return replace(item, resources=resources, outputs=outputs)

    return replace(blueprint, items={key: revised(item) for key, item in blueprint.items.items()}), sorted(
        found
    )
