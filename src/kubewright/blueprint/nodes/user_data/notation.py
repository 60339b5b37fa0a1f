"""YAML and TOML with symbols in them, which no library's writer can carry.

Every text is quoted, so nothing that a user wrote is ever read as syntax.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from kubewright.blueprint.values import Symbol, Text, text

Piece = str | Symbol

DYNAMIC_REFERENCE = "{{resolve:"
"""CloudFormation replaces what starts like this, wherever in a template it stands."""

_SHORT_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}
_NEEDS_ESCAPE = re.compile(r'["\\]|[^ -~]|\{(?=\{resolve:)')
_BARE_KEY = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[A-Za-z][A-Za-z0-9_-]*\Z")


def as_yaml(document: Mapping[str, Any]) -> Piece:
    return text(*_yaml_lines(document, ""))


def as_toml(document: Mapping[str, Any]) -> Piece:
    return text(*_toml_table(document, ()))


def _yaml_lines(mapping: Mapping[str, Any], indent: str) -> Iterator[Piece]:
    for key, value in sorted(mapping.items()):
        if value is None:
            continue
        yield f"{indent}{_key(key)}:"
        if value and isinstance(value, Mapping):
            yield "\n"
            yield from _yaml_lines(value, indent + "  ")
        elif value and isinstance(value, list | tuple):
            yield "\n"
            yield from (text(f"{indent}- ", _inline(item, ": "), "\n") for item in value)
        else:
            yield text(" ", _inline(value, ": "), "\n")


def _toml_table(table: Mapping[str, Any], path: tuple[str, ...]) -> Iterator[Piece]:
    entries = sorted((key, value) for key, value in table.items() if value is not None)
    plain = [(key, value) for key, value in entries if not isinstance(value, Mapping)]
    if path and (plain or not entries):
        yield f"[{'.'.join(map(_key, path))}]\n"
    for key, value in plain:
        yield text(f"{_key(key)} = ", _inline(value, " = "), "\n")
    for key, value in entries:
        if isinstance(value, Mapping):
            yield from _toml_table(value, (*path, key))


def _inline(value: Any, equals: str) -> Piece:
    if isinstance(value, str | Symbol):
        parts = value.parts if isinstance(value, Text) else (value,)
        return text('"', *(_escaped(part) if isinstance(part, str) else part for part in parts), '"')
    if isinstance(value, Mapping):
        entries = sorted((key, item) for key, item in value.items() if item is not None)
        return _listed("{", [text(_key(key), equals, _inline(item, equals)) for key, item in entries], "}")
    if isinstance(value, list | tuple):
        return _listed("[", [_inline(item, equals) for item in value if item is not None], "]")
    # YAML 1.1 takes 1e+16 for text: a number needs its point.
    return re.sub(r"^(-?\d)e", r"\1.0e", json.dumps(value))


def _listed(opening: str, items: list[Piece], closing: str) -> Piece:
    return text(opening, *[piece for item in items for piece in (", ", item)][1:], closing)


def _key(key: str) -> str:
    return key if _BARE_KEY.match(key) else f'"{_escaped(key)}"'


def _escaped(plain: str) -> str:
    """With the escapes that YAML and TOML share."""

    def escape(match: re.Match[str]) -> str:
        code = ord(match[0])
        return _SHORT_ESCAPES.get(match[0]) or (f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}")

    return _NEEDS_ESCAPE.sub(escape, plain)
