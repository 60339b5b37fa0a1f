import pytest


@pytest.fixture(autouse=True)
def _short_patience(monkeypatch):
    """Nothing lingers in the sandbox, so a leftover that stays in use is a failure to report soon."""
    monkeypatch.setattr("kubewright.engine.sweep._RELEASE_TIMEOUT", 10)
