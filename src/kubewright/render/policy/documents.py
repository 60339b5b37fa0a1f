"""Grants as policy documents, each within IAM's limit."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from kubewright.render.policy.scopes import Scope, Scopes

LIMIT = 6144
"""The characters of a managed policy. White space does not count."""

Json = dict[str, Any]


def documents(actions: Iterable[str], scopes: Scopes) -> list[Json]:
    granted: dict[Scope, list[str]] = defaultdict(list)
    for action in sorted(actions):
        for scope in scopes.of(action):
            granted[scope].append(action)
    filled: list[list[Json]] = []
    for scope, some in granted.items():
        for statement in _fitting(_statement(some, scope)):
            home = next((each for each in filled if _fits([*each, statement])), None)
            if home is None:
                filled.append([statement])
            else:
                home.append(statement)
    return [_document(statements) for statements in filled]


def _statement(actions: list[str], scope: Scope) -> Json:
    condition = {"Condition": {"StringEquals": {scope.key: list(scope.values)}}} if scope.key else {}
    return {"Effect": "Allow", "Action": actions, "Resource": list(scope.resources), **condition}


def _fitting(statement: Json) -> Iterator[Json]:
    """The statement, halved along its longer list until each piece fits a document."""
    longer = max(("Action", "Resource"), key=lambda key: len(json.dumps(statement[key])))
    middle = len(statement[longer]) // 2
    if _fits([statement]) or not middle:
        yield statement
    else:
        yield from _fitting(statement | {longer: statement[longer][:middle]})
        yield from _fitting(statement | {longer: statement[longer][middle:]})


def _document(statements: list[Json]) -> Json:
    return {"Version": "2012-10-17", "Statement": statements}


def _fits(statements: list[Json]) -> bool:
    return len(json.dumps(_document(statements), separators=(",", ":"))) <= LIMIT
