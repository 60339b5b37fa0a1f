"""A stack as a CloudFormation template."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from kubewright.blueprint.graph import Stack
from kubewright.blueprint.values import (
    AccountId,
    Attr,
    Base64,
    Cidr,
    ClusterFact,
    Image,
    Import,
    Join,
    Output,
    Parameter,
    Ref,
    Select,
    Split,
    Symbol,
    Text,
    Value,
    text,
)

Json = Any
Lookup = Callable[[Symbol], "str | Symbol | None"]
"""Gives a symbol's value, or another symbol to stand for it, or None to leave it to the template."""

INLINE_LIMIT = 51_200


def nothing_known(symbol: Symbol) -> None:
    return None


def template(stack: Stack, lookup: Lookup = nothing_known) -> dict[str, Json]:
    """What `lookup` does not know of other stacks and of the control plane becomes a parameter."""
    writer = Writer(lookup)
    resources = {}
    for resource in stack.resources.values():
        body: dict[str, Json] = {"Type": resource.type}
        if properties := writer.properties(resource.properties):
            body["Properties"] = properties
        if resource.depends_on:
            body["DependsOn"] = list(resource.depends_on)
        resources[resource.id] = body | writer.write(resource.attributes)
    outputs = {
        name: {"Value": writer.write(output.value)}
        | (
            {"Export": {"Name": {"Fn::Sub": "${AWS::StackName}" + (output.export_suffix or f"::{name}")}}}
            if output.exported
            else {}
        )
        for name, output in stack.outputs.items()
    }
    sections = {
        "AWSTemplateFormatVersion": "2010-09-09",
        "Description": stack.description,
        "Parameters": writer.parameters,
        "Resources": resources,
        "Outputs": outputs,
    }
    return {name: section for name, section in sections.items() if section}


def pretty(document: Json) -> str:
    return json.dumps(document, indent=2, sort_keys=True) + "\n"


def compact(document: Json) -> str:
    """The form that is sent, since white space counts towards CloudFormation's size limit."""
    return json.dumps(document, separators=(",", ":"), sort_keys=True)


def camel(words: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in re.split(r"[^A-Za-z0-9]+", words))


class Writer:
    """Writes values in CloudFormation's terms, and collects the parameters that they need."""

    def __init__(self, lookup: Lookup) -> None:
        self.lookup = lookup
        self.parameters: dict[str, Json] = {}

    def properties(self, properties: Mapping[str, Value]) -> dict[str, Json]:
        written = {}
        for name, value in properties.items():
            if value is None:
                continue
            try:
                written[name] = self.write(value)
            except _UnknownKey:
                # No function may stand in a key, but a policy may also be given as JSON text.
                written[name] = self.write(text(*_as_json(value)))
        return written

    def write(self, value: Value) -> Json:
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Symbol):
            known = self.lookup(value)
            return self._symbol(value) if known is None else self.write(known)
        if isinstance(value, Mapping):
            return {self._key(key): self.write(item) for key, item in value.items() if item is not None}
        return [self.write(item) for item in value if item is not None]

    def _key(self, key: str | Symbol) -> str:
        written = self.write(key)
        if not isinstance(written, str):
            raise _UnknownKey
        return written

    def _symbol(self, symbol: Symbol) -> Json:
        match symbol:
            case Ref(id):
                return {"Ref": id}
            case Attr(id, name):
                return {"Fn::GetAtt": [id, name]}
            case Import(stack, output):
                return {"Fn::ImportValue": f"{stack}::{output}"}
            case AccountId():
                return {"Ref": "AWS::AccountId"}
            case Output(stack, output):
                return self._parameter(camel(f"{stack} {output}"), f"The output {output} of {stack}")
            case ClusterFact(name):
                return self._parameter(camel(f"cluster {name}"), f"The cluster's {name.replace('_', ' ')}")
            case Image(parameter):
                kind = "AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>"
                return self._parameter("NodeImage", "The SSM parameter of the nodes' image", kind, parameter)
            case Parameter(name, description, kind):
                return self._parameter(name, description, kind)
            case Text(parts):
                return _joined("", _merge([self.write(part) for part in parts]))
            case Join(separator, items):
                return _joined(separator, self.write(items))
            case Split(separator, whole):
                written = self.write(whole)
                return (
                    written.split(separator)
                    if isinstance(written, str)
                    else {"Fn::Split": [separator, written]}
                )
            case Select(index, items):
                written = self.write(items)
                return written[index] if isinstance(written, list) else {"Fn::Select": [index, written]}
            case Cidr(block, count, host_bits):
                return {"Fn::Cidr": [self.write(block), count, host_bits]}
            case Base64(plain):
                written = self.write(plain)
                if isinstance(written, str):
                    return base64.b64encode(written.encode()).decode()
                return {"Fn::Base64": written}
        raise TypeError(f"CloudFormation has no form for {symbol!r}")

    def _parameter(
        self, name: str, description: str, kind: str = "String", default: str | None = None
    ) -> Json:
        self.parameters[name] = {"Type": kind, "Description": description}
        if default is not None:
            self.parameters[name]["Default"] = default
        return {"Ref": name}


class _UnknownKey(Exception):
    """A mapping's key is not known yet."""


def _joined(separator: str, items: Json) -> Json:
    # Fn::Join rather than Fn::Sub: it gives no meaning to any character of the user's text.
    if isinstance(items, list) and all(isinstance(item, str) for item in items):
        return separator.join(items)
    if isinstance(items, list) and len(items) == 1:
        return items[0]
    return {"Fn::Join": [separator, items]}


def _merge(parts: list[Json]) -> list[Json]:
    merged: list[Json] = []
    for part in parts:
        if isinstance(part, str) and merged and isinstance(merged[-1], str):
            merged[-1] += part
        else:
            merged.append(part)
    return merged


def _as_json(value: Value) -> list[str | Symbol]:
    if value is None or isinstance(value, str | int | float):
        return [json.dumps(value)]
    if isinstance(value, Symbol):
        parts = value.parts if isinstance(value, Text) else (value,)
        return ['"', *(json.dumps(part)[1:-1] if isinstance(part, str) else part for part in parts), '"']
    if isinstance(value, Mapping):
        entries = [[*_as_json(key), ":", *_as_json(item)] for key, item in value.items() if item is not None]
        opening, closing = "{", "}"
    else:
        entries = [_as_json(item) for item in value if item is not None]
        opening, closing = "[", "]"
    return [opening, *[part for entry in entries for part in (",", *entry)][1:], closing]
