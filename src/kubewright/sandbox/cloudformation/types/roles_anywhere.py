"""The trust anchor and profile of hybrid nodes."""

from __future__ import annotations

from typing import Any

from kubewright.sandbox.cloudformation.resource import Resource, ResourceType, resource_type, tag_list
from kubewright.sandbox.core import Json


def _camel(value: Any) -> Any:
    if isinstance(value, dict):
        return {key[0].lower() + key[1:]: _camel(item) for key, item in value.items()}
    return [_camel(item) for item in value] if isinstance(value, list) else value


def _call(r: Resource, verb: str, params: Json) -> Json:
    noun = r.type.rpartition(":")[2]
    which = {f"{noun}Id": r.physical_id} if r.physical_id else {}
    (thing,) = r.ctx.call("rolesanywhere", verb + noun, **_camel(params | which)).values()
    return {key[0].upper() + key[1:]: value for key, value in thing.items()}


@resource_type("AWS::RolesAnywhere::TrustAnchor", "AWS::RolesAnywhere::Profile")
class RolesAnywhereType(ResourceType):
    def create(self, r: Resource) -> None:
        r.attributes = _call(r, "Create", r.properties | {"Tags": tag_list(r.tags(system=False))})
        r.physical_id = r.attributes[f"{r.type.rpartition(':')[2]}Id"]

    def update(self, r: Resource, old: Resource) -> None:
        if "Enabled" in r.changed(old):
            super().update(r, old)
        _call(r, "Update", r.stated("Enabled", "Tags"))

    def delete(self, r: Resource) -> None:
        _call(r, "Delete", {})
