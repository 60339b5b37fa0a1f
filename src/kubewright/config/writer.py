"""A document as YAML that reads back the same."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import yaml

from kubewright.config import scalars
from kubewright.config.cluster import ClusterConfig
from kubewright.config.shapes import FREE, Shape, slots_of
from kubewright.config.source import Root
from kubewright.config.variables import escape


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    style = None
    if any(separator in text for separator in "\x85\u2028\u2029"):
        style = '"'
    elif "\n" in text:
        style = "|"
    elif not isinstance(scalars.meaning(text), str) or text.isdigit():
        # PyYAML would leave `y` and `1e3` bare, which eksctl does not read as text.
        style = '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def dump(config: Root, *, eksctl_only: bool = False) -> str:
    """What the document states. With `eksctl_only` it has none of our fields, and no `$${` escapes."""
    data = config.stated(eksctl_only=eksctl_only)
    if not eksctl_only:
        data = _escaped(data, Shape(model=type(config)), verbatim=False)
    if isinstance(config, ClusterConfig):
        data = {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", **data}
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1_000_000)


def _escaped(value: Any, shape: Shape, verbatim: bool) -> Any:
    if isinstance(value, str):
        return escape(value, verbatim=verbatim)
    if isinstance(value, list):
        return [_escaped(item, shape.item or FREE, verbatim) for item in value]
    if not isinstance(value, Mapping):
        return value
    if shape.model:
        slots = slots_of(shape.model)
        return {
            key: _escaped(item, slots[key].shape, verbatim or slots[key].verbatim) if key in slots else item
            for key, item in value.items()
        }
    return {
        _escaped(key, FREE, verbatim): _escaped(item, shape.value or FREE, verbatim)
        for key, item in value.items()
    }
