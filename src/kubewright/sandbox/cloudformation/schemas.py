"""AWS's resource schemas, as cfn-lint ships them: which properties exist, their types, and what replaces."""

from __future__ import annotations

import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from kubewright.sandbox.cloudformation.resource import ResourceFailed
from kubewright.sandbox.core import Json

CUSTOM = "AWS::CloudFormation::CustomResource"
_BOUNDS = {"minLength": 1, "minItems": 1, "minimum": 1, "maxLength": -1, "maxItems": -1, "maximum": -1}


def canonical(type: str) -> str:
    return CUSTOM if type.startswith("Custom::") else type


@cache
def _read(name: str) -> Json:
    # Importing cfn-lint takes a second; its data needs no import.
    spec = find_spec("cfnlint")
    assert spec and spec.origin
    return dict(json.loads((Path(spec.origin).parent / "data" / "schemas" / name).read_text()))


def is_known(type: str) -> bool:
    return canonical(type) in _read("providers/us-east-1.json")


def schema(type: str) -> Json:
    return _read(f"resources/{_read('providers/us-east-1.json')[canonical(type)]}.json")


def paths(type: str, kind: str) -> list[list[str]]:
    """The property paths in one of the schema's lists, such as createOnlyProperties."""
    return [pointer.split("/")[2:] for pointer in schema(type).get(kind, [])]


def dig(value: Any, path: list[str]) -> Any:
    for index, step in enumerate(path):
        if step == "*" and isinstance(value, list):
            return [dig(item, path[index + 1 :]) for item in value]
        value = value.get(step) if isinstance(value, dict) else None
    return value


def differing(type: str, kind: str, old: Json, new: Json) -> set[str]:
    """The top-level properties under which one of that list's paths differs."""
    return {path[0] for path in paths(type, kind) if dig(old, path) != dig(new, path)}


def takes_tags(type: str) -> bool:
    return "Tags" in schema(type)["properties"]


def has_attribute(type: str, name: str) -> bool:
    if canonical(type) == CUSTOM or (type == "AWS::CloudFormation::Stack" and name.startswith("Outputs.")):
        return True
    return name.split(".")[0] in schema(type)["properties"]


def as_text(value: Any) -> Any:
    """Every scalar as a string, which is how CloudFormation holds them."""
    if isinstance(value, dict):
        return {key: as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_text(item) for item in value]
    return str(value).lower() if isinstance(value, bool) else str(value)


def typed(type: str, properties: Json) -> tuple[Json, list[str]]:
    """The properties in the schema's types, and what is wrong with them."""
    if canonical(type) == CUSTOM:
        return as_text(properties), [] if "ServiceToken" in properties else [
            "#: required key [ServiceToken] not found"
        ]
    reading = _Reading(schema(type))
    return reading.fit(schema(type), properties, "#"), reading.problems


def validated(logical_id: str, type: str, properties: Json) -> Json:
    fitted, problems = typed(type, properties)
    if problems:
        raise ResourceFailed(
            f"Properties validation failed for resource {logical_id} with message: {'; '.join(problems)}"
        )
    return fitted


def _converted(kind: str, value: Any) -> Any:
    """The value as that type, or None."""
    if kind in ("object", "array") or isinstance(value, dict | list):
        return value if isinstance(value, {"object": dict, "array": list}.get(kind, ())) else None
    text = as_text(value)
    if kind == "boolean":
        return {"true": True, "false": False}.get(text.lower())
    if kind == "string":
        return text
    if re.fullmatch(r"-?\d+", text):
        return int(text)
    return float(text) if kind == "number" and re.fullmatch(r"-?\d*\.\d+", text) else None


class _Reading:
    def __init__(self, root: Json) -> None:
        self._root = root
        self.problems: list[str] = []

    def fit(self, rules: Json, value: Any, where: str) -> Any:
        while "$ref" in rules:
            rules = dig(self._root, rules["$ref"].split("/")[1:]) or {}
        if kinds := rules.get("type"):
            kinds = [kinds] if isinstance(kinds, str) else kinds
            fitted = next((v for kind in kinds if (v := _converted(kind, value)) is not None), None)
            if fitted is None:
                self.problems.append(
                    f"{where}: expected type: {' or '.join(kinds)}, found: {json.dumps(value)[:80]}"
                )
                return value
            value = fitted
        self._check_bounds(rules, value, where)
        if isinstance(value, list):
            return [self.fit(rules.get("items", {}), item, f"{where}/{n}") for n, item in enumerate(value)]
        return self._fit_object(rules, value, where) if isinstance(value, dict) else value

    def _check_bounds(self, rules: Json, value: Any, where: str) -> None:
        if "enum" in rules and value not in rules["enum"] and "InstanceType" not in where:
            self.problems.append(f"{where}: {value} is not a valid enum value")
        kind = "Length" if isinstance(value, str) else "Items" if isinstance(value, list) else "imum"
        for bound in () if isinstance(value, dict) else (f"min{kind}", f"max{kind}"):
            size = value if kind == "imum" else len(value)
            if bound in rules and (size - rules[bound]) * _BOUNDS[bound] < 0:
                self.problems.append(f"{where}: expected {bound}: {rules[bound]}, actual: {size}")

    def _fit_object(self, rules: Json, value: Json, where: str) -> Json:
        self.problems += [
            f"{where}: required key [{k}] not found" for k in rules.get("required", []) if k not in value
        ]
        if (names := rules.get("requiredXor")) and len(value.keys() & set(names)) != 1:
            self.problems.append(f"{where}: exactly one of [{', '.join(names)}] is required")
        fitted = {}
        for key, item in value.items():
            inner = rules.get("properties", {}).get(key) or next(
                iter(rules.get("patternProperties", {}).values()), None
            )
            if inner is None and rules.get("additionalProperties") is False:
                self.problems.append(f"{where}: extraneous key [{key}] is not permitted")
            fitted[key] = self.fit(inner or {}, item, f"{where}/{key}")
        return fitted
