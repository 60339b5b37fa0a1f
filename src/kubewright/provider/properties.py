"""CloudFormation's properties of EKS resources, in the spelling of EKS's API."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

_MAPS = ("Tags", "Labels")
_FLAGS = (
    "BootstrapClusterCreatorAdminPermissions",
    "BootstrapSelfManagedAddons",
    "DeletionProtection",
    "Enabled",
    "EndpointPrivateAccess",
    "EndpointPublicAccess",
    "Force",
    "Managed",
)
_NUMBERS = ("MaxPort", "MinPort", "TerminatedPodGcThreshold", "TimeoutMinutes", "Weight")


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


def typed(value: Any, key: str = "") -> Any:
    """A custom resource's properties, which all arrive as text, with their truth values and numbers back."""
    if isinstance(value, Mapping):
        return dict(value) if key in _MAPS else {name: typed(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if key in _FLAGS and isinstance(value, str):
        if value.lower() not in ("true", "false"):
            raise ValueError(f"{key} is {value!r}, but must be true or false")
        return value.lower() == "true"
    return int(value) if key in _NUMBERS else value


def holds(live: Any, wanted: Any) -> bool:
    """Whether `live` has all that `wanted` states. Lists have no order, and EKS omits what is empty."""
    if isinstance(wanted, Mapping):
        return all(holds((live or {}).get(key), item) for key, item in wanted.items())
    if isinstance(wanted, list):
        live = live or []
        return all(any(holds(have, item) for have in live) for item in wanted) and all(
            any(holds(have, item) for item in wanted) for have in live
        )
    return bool(live == wanted or (live is None and wanted is False))
