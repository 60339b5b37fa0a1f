"""pydantic's validation errors, put in the words of the file."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from kubewright.errors import Finding, Location

if TYPE_CHECKING:
    from pydantic import ValidationError
    from pydantic_core import ErrorDetails


def join(path: str, step: str | int) -> str:
    """The path of a field's child."""
    if isinstance(step, int):
        return f"{path}[{step}]"
    return f"{path}.{step}" if path else step


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that was most likely meant, if any is close."""
    import difflib

    by_lower_case = {each.lower(): each for each in known}
    matches = difflib.get_close_matches(word[:100].lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None


def findings_of(error: ValidationError, locate: Callable[[str], Location | None]) -> list[Finding]:
    """One finding for each fault."""
    findings = []
    for details in error.errors(include_url=False):
        path = ""
        for step in details["loc"]:
            path = join(path, step)
        id, cause, fix = _explain(details)
        findings.append(Finding(id, "error", path, f"{path or 'The document'} {cause}", fix, locate(path)))
    return findings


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
            return "invalid-value", f"cannot be {value!r}.", f"Use {limits['expected']}."
        case "value_error":
            # A validator's message reads on from the field's name; its second sentence is the way out.
            cause, stop, fix = str(limits["error"]).partition(". ")
            return "invalid-value", cause + stop.strip(), fix or "Correct it."
    return "invalid-value", f"is not valid: {details['msg'][0].lower()}{details['msg'][1:]}.", "Correct it."
