"""These tests need a peer's program, so they run apart from the suite, with its fixtures and guards."""

pytest_plugins = ["tests.conftest"]
