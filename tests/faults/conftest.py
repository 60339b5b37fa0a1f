import pytest

from tests.faults.killing import watching_writes
from tests.faults.scenarios import ending


@pytest.fixture(scope="session")
def _undisturbed():
    return {}


@pytest.fixture
def undisturbed(sandbox, _undisturbed):
    """Gives a scenario's writing calls and its ending when nothing goes wrong."""

    def of(scenario):
        if scenario.name not in _undisturbed:
            points = []
            scenario.prepare(sandbox)
            before = sandbox.inventory()
            with watching_writes(points.append):
                scenario.run()
            if scenario.resume:
                scenario.resume()
            _undisturbed[scenario.name] = points, ending(sandbox, scenario, before)
            sandbox.reset()
        return _undisturbed[scenario.name]

    return of


def pytest_terminal_summary(terminalreporter):
    for report in (*terminalreporter.getreports("passed"), *terminalreporter.getreports("failed")):
        if counts := dict(getattr(report, "user_properties", ())).get("kills"):
            terminalreporter.line(counts)
