"""The properties of eksctl's own JSON Schema."""

import json

from tests.support.shared import SHARED


def properties():
    """Every leaf by its path, with its schema. In a path, `[]` is a list's entry and `*` a map's."""
    schema = json.loads((SHARED / "eksctl" / "schema.json").read_text())
    definitions = schema["definitions"]

    def resolved(node):
        return {**definitions[node["$ref"].rpartition("/")[2]], **node} if "$ref" in node else node

    def fields(node):
        choices = [resolved(choice) for choice in node.get("oneOf", ())]
        return {k: v for each in (node, *choices) for k, v in each.get("properties", {}).items()}

    def leaves(node, path):
        node = resolved(node)
        entry = node.get("items") or node.get("additionalProperties")
        if fields(node):
            for key, child in fields(node).items():
                yield from leaves(child, (*path, key))
        elif isinstance(entry, dict) and fields(resolved(entry)):
            yield from leaves(entry, (*path, "[]" if "items" in node else "*"))
        else:
            yield path, node

    return dict(leaves(schema, ()))
