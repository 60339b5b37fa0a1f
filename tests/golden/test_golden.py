"""What the examples build, kept where a reviewer reads a change as a diff."""

import pytest

from tests.golden.refresh import expected, folders


@pytest.mark.parametrize("folder", folders(), ids=lambda folder: folder.name)
def test_an_example_builds_what_its_folder_holds(folder):
    kept = {path.name: path.read_text() for path in folder.iterdir()}
    assert expected(folder.name) == kept, "If the change is meant, run: python -m tests.golden.refresh"
