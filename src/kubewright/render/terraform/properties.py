"""A resource's properties, read so that none can be passed over unnoticed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from kubewright.blueprint.values import Value
from kubewright.render.terraform.hcl import Block, nested
from kubewright.render.terraform.names import snake


class Properties:
    def __init__(self, values: Mapping[str, Any] | None, path: str = "") -> None:
        self._left = {name: value for name, value in (values or {}).items() if value is not None}
        self._path = path
        self._children: list[Properties] = []

    def take(self, name: str) -> Any:
        return self._left.pop(name, None)

    def accept(self, name: str, default: Value) -> None:
        """For a property that Terraform cannot state, but whose default it gets anyway."""
        if self._left.get(name) == default:
            self.take(name)

    def arguments(self, *names: str, **renamed: str) -> dict[str, Value]:
        """Each of `names` under its own name in snake case, then `argument="Property"`."""
        pairs = {snake(name): name for name in names} | renamed
        return {argument: self.take(name) for argument, name in pairs.items()}

    def block(self, name: str, *names: str, **renamed: str) -> Block | None:
        """A structure of plain values, as a block of the same name."""
        return nested(snake(name), self.child(name).arguments(*names, **renamed))

    def pairs(self, name: str) -> dict[str, Value]:
        """A map, or a list of `Key` and `Value`."""
        stated = self.take(name) or {}
        return (
            dict(stated) if isinstance(stated, Mapping) else {each["Key"]: each["Value"] for each in stated}
        )

    def child(self, name: str) -> Properties:
        return self._within(name, self.take(name))

    def children(self, name: str) -> list[Properties]:
        return [self._within(name, entry) for entry in self.take(name) or ()]

    def only_child(self, name: str) -> Properties:
        """Of a list that Terraform holds to one entry. A longer one stays unread."""
        entries = self.children(name) if len(self._left.get(name, ())) < 2 else []
        return entries[0] if entries else Properties(None)

    def unread(self) -> Iterator[str]:
        yield from (self._path + name for name, value in self._left.items() if _states_something(value))
        for child in self._children:
            yield from child.unread()

    def _within(self, name: str, values: Mapping[str, Any] | None) -> Properties:
        self._children.append(Properties(values, f"{self._path}{name}."))
        return self._children[-1]


def _states_something(value: Value) -> bool:
    return any(map(_states_something, value.values())) if isinstance(value, Mapping) else value is not None
