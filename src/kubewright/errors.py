"""What goes wrong, said so that a user can act on it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning"]


@dataclass(frozen=True, order=True)
class Location:
    """A place in a file. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Finding:
    """One thing that would fail or surprise. Errors stop a run; warnings never do."""

    id: str
    severity: Severity
    field: str
    """The field's path as the file spells it, such as `managedNodeGroups[0].instanceType`; may be empty."""
    message: str
    """The cause, as a sentence that names the field."""
    fix: str
    location: Location | None = None

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        level = "warning: " if self.severity == "warning" else ""
        return f"{place}{level}{self.message} {self.fix}".rstrip() + f" [{self.id}]"


class KubewrightError(Exception):
    """A failure whose message gives the cause and what to do next."""


class InvalidConfig(KubewrightError):
    """The file cannot be used as it stands. Nothing was changed."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = tuple(findings)
        super().__init__("\n".join(str(finding) for finding in self.findings))
