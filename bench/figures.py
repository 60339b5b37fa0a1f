"""A measured figure and its target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    work: str
    value: float | None
    """None if it could not be measured; `how` then says why."""
    target: float
    unit: str
    how: str = ""

    @property
    def missed(self) -> bool:
        return self.value is not None and self.value > self.target

    def __str__(self) -> str:
        if self.value is None:
            return f"not run  {self.work}: {self.how}"
        verdict = "MISSED " if self.missed else "met    "
        figures = f"{self.value:.3g} {self.unit} (at most {self.target:g})"
        return f"{verdict}  {self.work}: {figures}" + (f"; {self.how}" if self.how else "")
