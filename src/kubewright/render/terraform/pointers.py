"""A module has no stacks, so every way of naming another resource becomes one: a pointer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from kubewright.blueprint.graph import Blueprint, Stack
from kubewright.blueprint.values import (
    Attr,
    Base64,
    Cidr,
    Import,
    Join,
    Output,
    Ref,
    Select,
    Split,
    Symbol,
    Text,
    Value,
    text,
)


@dataclass(frozen=True)
class Pointer(Symbol):
    key: str
    """The item's."""
    id: str
    attribute: str | None = None
    """CloudFormation's name for it; None stands for `Ref`."""


class Pointers:
    def __init__(self, blueprint: Blueprint, by_id: Mapping[str, Pointer]) -> None:
        """`by_id` has the live resources that the blueprint may name by their id."""
        self._blueprint, self._by_id = blueprint, by_id

    def within(self, key: str, value: Value) -> Any:
        """A value of the item with this key, with pointers for its references."""
        match value:
            case str():
                return self._by_id.get(value, value)
            case None | int() | float():
                return value
            case Symbol():
                return self._symbol(key, value)
            case Mapping():
                return {name: self.within(key, item) for name, item in value.items() if item is not None}
        return [self.within(key, item) for item in value if item is not None]

    def _symbol(self, key: str, symbol: Symbol) -> Value:
        match symbol:
            case Ref(id):
                return Pointer(key, id)
            case Attr(id, name):
                return Pointer(key, id, name)
            case Import(stack, output) | Output(stack, output):
                stated = cast(Stack, self._blueprint.items[stack]).outputs[output].value
                return cast(Value, self.within(stack, stated))
            case Text(parts):
                return text(*self.within(key, parts))
            case Join(separator, items):
                return Join(separator, self.within(key, items))
            case Split(separator, whole):
                inner = self.within(key, whole)
                undone = isinstance(inner, Join) and inner.separator == separator
                return cast(Value, inner.items) if undone else Split(separator, inner)
            case Select(index, items):
                inner = self.within(key, items)
                return cast(Value, inner[index]) if isinstance(inner, list) else Select(index, inner)
            case Cidr(block, count, host_bits):
                return Cidr(self.within(key, block), count, host_bits)
            case Base64(plain):
                return Base64(self.within(key, plain))
        return symbol
