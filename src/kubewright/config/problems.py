"""pydantic's validation errors, put in the words of the file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from kubewright.errors import Finding, Location

if TYPE_CHECKING:
    from pydantic import ValidationError
    from pydantic_core import ErrorDetails


def join(path: str, step: str | int) -> str:
    """The path of a field's child."""
    if isinstance(step, int):
        return f"{path}[{step}]"
    return f"{path}.{step}" if path else step


def nearest(word: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The known word that was most likely meant, if any is close."""
    import difflib

    by_lower_case = {each.lower(): each for each in known}
    matches = difflib.get_close_matches(word[:100].lower(), by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[matches[0]] if matches else None


def findings_of(error: ValidationError, data: Any, locate: Callable[[str], Location | None]) -> list[Finding]:
    """One finding for each field at fault in `data`."""
    findings: dict[str, Finding] = {}
    for details in error.errors(include_url=False):
        path = _path(details, data)
        id, cause, fix = _explain(details)
        message = f"{path or 'The document'} {cause}"
        findings.setdefault(path, Finding(id, "error", path, message, fix, locate(path)))
    return list(findings.values())


def _path(details: ErrorDetails, data: Any) -> str:
    """pydantic also names the branches of a union, which are no part of the file."""
    path = ""
    steps = details["loc"]
    for count, step in enumerate(steps, 1):
        if (isinstance(data, Mapping) and step in data) or (
            isinstance(data, list | tuple) and isinstance(step, int) and step < len(data)
        ):
            path, data = join(path, step), data[step]  # type: ignore[index]
        elif count == len(steps) and details["type"] == "missing":
            path = join(path, step)
    return path


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):
        return "a map"
    if isinstance(value, list | tuple):
        return "a list"
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


_MAP = "a map", "Write its fields below it, indented, as key: value."
_EXPECTED = {
    "string": ("text", "Write one value, in quotes if it holds ': ', or put | before several lines."),
    "int": ("a whole number", "Write digits only, with no unit."),
    "float": ("a number", "Write it like 0.25."),
    "bool": ("true or false", "Write one of the two."),
    "tuple": ("a list", "Start each entry with a dash, or put them in [ ]."),
    "model": _MAP,
    "dict": _MAP,
    "mapping": _MAP,
}


def _explain(details: ErrorDetails) -> tuple[str, str, str]:
    limits, value = details.get("ctx", {}), details["input"]
    match details["type"]:
        case "missing":
            return "missing-field", "is missing.", "Add it."
        case "extra_forbidden":
            return "unknown-field", "is not a known field.", "Remove it."
        case "greater_than_equal":
            return "invalid-value", f"is {value}, which is too small.", f"Use {limits['ge']} or more."
        case "less_than_equal":
            return "invalid-value", f"is {value}, which is too large.", f"Use {limits['le']} or less."
        case "literal_error":
            choices = re.findall(r"'([^']*)'", limits["expected"])
            meant = nearest(str(value), choices) if len(choices) > 3 else None
            fix = f"Did you mean {meant}?" if meant else f"Use {limits['expected']}."
            return "invalid-value", f"cannot be {_shown(value)}.", fix
        case "value_error":
            # A validator's message reads on from the field's name; its second sentence is the way out.
            cause, stop, fix = str(limits["error"]).partition(". ")
            return "invalid-value", cause + stop.strip(), fix or "Correct it."
    wanted, _, fault = details["type"].partition("_")
    if wanted in _EXPECTED and fault in ("type", "parsing", "from_float"):
        expected, fix = _EXPECTED[wanted]
        return "invalid-value", f"must be {expected}, not {_shown(value)}.", fix
    return "invalid-value", f"is not valid: {details['msg'][0].lower()}{details['msg'][1:]}.", "Correct it."
