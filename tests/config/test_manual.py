"""The manual's page on the file keeps up with the models."""

import re

import pytest

from kubewright.config import ClusterConfig
from kubewright.config.model import OWN, fields_of
from kubewright.config.reader import loads
from kubewright.config.shapes import slots_of
from tests.support.eksctl_schema import properties
from tests.support.shared import ROOT, needs_shared

PAGE = (ROOT / "docs" / "file.md").read_text()


def fields(model=ClusterConfig, path="", own=False):
    """Each leaf's path, whether it is ours, and its description."""
    for key, slot in slots_of(model).items():
        info = fields_of(model)[key][1]
        shape, here = slot.shape.item or slot.shape.value or slot.shape, path + key
        if shape.model:
            step = "[]." if slot.shape.item else ".*." if slot.shape.value else "."
            yield from fields(shape.model, here + step, own or OWN in info.metadata)
        else:
            yield here, own or OWN in info.metadata, info.description


@pytest.mark.parametrize("path", [path for path, own, _ in fields() if own])
def test_each_field_of_our_own_is_listed(path):
    assert f"| `{path}` |" in PAGE


@needs_shared
def test_the_fields_that_are_not_marked_as_ours_are_exactly_eksctls():
    theirs = {".".join(path).replace(".[]", "[]") for path in properties()}
    assert {path for path, own, _ in fields() if not own} == theirs


def test_the_pages_example_is_read_as_it_says(monkeypatch):
    monkeypatch.delenv("STAGE", raising=False)
    assert loads(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1]).metadata.name == "shop-dev"
