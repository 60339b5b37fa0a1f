"""CloudFormation's properties of EKS resources, in the spelling of EKS's API."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

_MAPS = ("Tags", "Labels")


def api_form(value: Any) -> Any:
    """The two differ in the first letter of each key, and in how they hold tags, labels and log types."""
    if isinstance(value, Mapping):
        return {
            key[:1].lower() + key[1:]: _property(key, item) for key, item in value.items() if item is not None
        }
    if isinstance(value, list | tuple):
        return [api_form(item) for item in value]
    return value


def _property(key: str, value: Any) -> Any:
    if key in _MAPS:
        return dict(value) if isinstance(value, Mapping) else {p["Key"]: p.get("Value", "") for p in value}
    if key == "Logging":
        types = [entry["Type"] for entry in value.get("ClusterLogging", {}).get("EnabledTypes", ())]
        return {"clusterLogging": [{"types": types, "enabled": True}] if types else []}
    return api_form(value)
