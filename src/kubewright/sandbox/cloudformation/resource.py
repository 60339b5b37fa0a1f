"""The table of resource types, and what each one is given to work with."""

from __future__ import annotations

import json
import secrets
import string
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

from kubewright.sandbox.core import AwsError, Context, Json, times
from kubewright.sandbox.core.errors import not_modelled


class ResourceFailed(Exception):
    """Fails a resource with this reason. An AwsError does so too."""


@dataclass
class Resource:
    """One physical resource, in one operation."""

    ctx: Context
    stack_name: str
    stack_id: str
    logical_id: str
    type: str
    properties: Json
    """Resolved, checked against the schema, and turned into the schema's types."""
    stack_tags: dict[str, str]
    definition: Json = field(default_factory=dict)
    """The template's entry as written, for UpdatePolicy and the like."""
    physical_id: str = ""
    """What Ref gives.

    Set it as soon as the thing exists: a failed create is rolled back only if it is set.
    """
    attributes: Json = field(default_factory=dict)
    """What Fn::GetAtt gives."""
    notes: Json = field(default_factory=dict)
    """Whatever the type wants to find again at an update or delete."""

    def generated_name(self, limit: int = 64) -> str:
        """A name as CloudFormation makes one: stack, logical id and a random tail, cut to fit."""
        tail = "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(12))
        room = limit - len(tail) - 2
        stack = self.stack_name[: max(room - len(self.logical_id), room // 2)]
        return f"{stack}-{self.logical_id[: room - len(stack)]}-{tail}"

    def tags(self, key: str = "Tags", system: bool = True) -> dict[str, str]:
        """The stack's tags, then the resource's own (a list or a map), then the aws:cloudformation ones."""
        own = self.properties.get(key) or {}
        if isinstance(own, list):
            own = {tag["Key"]: tag.get("Value", "") for tag in own}
        marks = {
            "aws:cloudformation:stack-name": self.stack_name,
            "aws:cloudformation:stack-id": self.stack_id,
            "aws:cloudformation:logical-id": self.logical_id,
        }
        return {**self.stack_tags, **own, **(marks if system else {})}

    def pick(self, *names: str, **renamed: str) -> Json:
        """Those of these properties that are set; `ApiName="PropertyName"` renames one."""
        pairs = {**{name: name for name in names}, **renamed}
        return {to: self.properties[name] for to, name in pairs.items() if name in self.properties}

    def stated(self, *but: str) -> Json:
        """Every property but these."""
        return {name: value for name, value in self.properties.items() if name not in but}

    def changed(self, old: Resource) -> set[str]:
        """Top-level properties that differ."""
        names = {*self.properties, *old.properties}
        return {name for name in names if self.properties.get(name) != old.properties.get(name)}


class ResourceType:
    """Each method runs in a thread of its own, with no lock, and returns when the resource is stable.

    The engine replaces a resource when a create-only property changes, and calls `update` for any other
    change, including one of the stack's tags alone. A rollback is an update the other way.
    """

    takes: ClassVar[times.Times] = times.OTHER
    """Slept by the engine, besides the time that the methods take."""
    name_property: ClassVar[str | None] = None
    """A custom name: with it set and unchanged, a replacement is refused."""
    unmodelled: ClassVar[tuple[str, ...]] = ()
    """Properties that are refused by name."""
    modelled: ClassVar[str | None] = None
    """If set, the only properties that are not refused, with spaces between them."""

    def create(self, r: Resource) -> None:
        raise NotImplementedError

    def update(self, r: Resource, old: Resource) -> None:
        """`r` starts with the id, attributes and notes of `old`."""
        if changed := r.changed(old):
            raise not_modelled(f"a change of {', '.join(sorted(changed))} on {r.type}")

    def delete(self, r: Resource) -> None:
        """An AwsError whose code says "not found" counts as success."""
        raise NotImplementedError

    def replaces(self, old: Json, new: Json) -> bool:
        """Whether a change of a conditionally create-only property needs a new resource."""
        return False


TYPES: dict[str, ResourceType] = {}
T = TypeVar("T", bound=type[ResourceType])


def resource_type(*names: str) -> Callable[[T], T]:
    def register(kind: T) -> T:
        TYPES.update(dict.fromkeys(names, kind()))
        return kind

    return register


def tag_list(tags: dict[str, str]) -> list[dict[str, Any]]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def tag_changes(new: dict[str, str], old: dict[str, str]) -> tuple[dict[str, str], list[str]]:
    """The tags to set, and the keys to remove."""
    return {key: value for key, value in new.items() if old.get(key) != value}, [
        key for key in old if key not in new
    ]


def is_missing(error: AwsError) -> bool:
    return any(word in error.code for word in ("NotFound", "NoSuch", "NonExistent", ".Unknown"))


def unless_missing(r: Resource, service: str, operation: str, /, **params: Any) -> None:
    """A call that removes something which may be gone already."""
    try:
        r.ctx.call(service, operation, **params)
    except AwsError as error:
        if not is_missing(error):
            raise


def json_text(document: object) -> str:
    return document if isinstance(document, str) else json.dumps(document)
