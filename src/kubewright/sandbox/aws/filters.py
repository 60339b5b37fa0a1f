"""EC2-style filters and tags, for the replies that the sandbox makes itself."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from kubewright.sandbox.core import Json
from kubewright.sandbox.core.errors import not_modelled


def tag_map(tags: Iterable[Json] | None) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in tags or ()}


def specified_tags(params: Json, kind: str) -> list[Json]:
    specifications = params.get("TagSpecifications", [])
    return [
        tag for spec in specifications if spec.get("ResourceType") == kind for tag in spec.get("Tags", [])
    ]


def filtered(items: Iterable[Json], params: Json, fields: Mapping[str, str]) -> list[Json]:
    """`fields` gives the reply's key for each filter's name."""
    found = list(items)
    for rule in params.get("Filters", []):
        name, wanted = rule["Name"], rule.get("Values", [])
        if name not in fields and not name.startswith("tag"):
            raise not_modelled(f"the filter {name} here")
        found = [i for i in found if any(fnmatchcase(v, w) for v in _values(i, name, fields) for w in wanted)]
    return found


def _values(item: Json, name: str, fields: Mapping[str, str]) -> list[str]:
    if name in fields:
        value = item.get(fields[name])
        return [] if value is None else [str(value).lower() if isinstance(value, bool) else str(value)]
    tags = tag_map(item.get("Tags"))
    if name.startswith("tag:"):
        return [tags[name[4:]]] if name[4:] in tags else []
    return list(tags if name == "tag-key" else tags.values())
