"""What we write (a dump, the starter, the schema) agrees with what we read."""

import re

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kubewright.checks import check
from kubewright.config import ClusterConfig
from kubewright.config.reader import load, loads
from kubewright.config.schema import json_schema
from kubewright.config.starter import starter
from kubewright.config.writer import dump
from kubewright.errors import KubewrightError
from tests.support.described_account import account
from tests.support.shared import eksctl_examples, needs_shared

AWKWARD = [
    "${A}",
    "$${A}",
    "${A:-b}",
    "$",
    "y",
    "no",
    "null",
    "~",
    "1.30",
    "1e3",
    "0o7",
    "1_0",
    "<<",
    "=",
    "\n",
    " ",
    ": ",
    "#",
]
texts = (
    st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), min_size=1, max_size=3).map("".join).filter(bool)
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(texts)
def test_a_dump_reads_back_the_same_whatever_its_text_holds(text):
    group = {
        "name": "a",
        "labels": {text: text},
        "preBootstrapCommands": [text],
        "kubeletExtraConfig": {text: [text]},
    }
    head = {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": {"name": text}}
    config = ClusterConfig.from_data({**head, "nodeGroups": [group]})
    assert loads(dump(config)).stated() == config.stated()


def test_a_dump_for_eksctl_leaves_out_our_fields_and_quotes_the_version():
    config = loads(
        "metadata: {name: a, version: 1.30, account: 123456789012}\niam: {rolePath: /x/, withOIDC: on}"
    )
    assert yaml.safe_load(dump(config, eksctl_only=True)) == {
        "apiVersion": "eksctl.io/v1alpha5",
        "kind": "ClusterConfig",
        "metadata": {"name": "a", "version": "1.30"},
        "iam": {"withOIDC": True},
    }


@pytest.mark.parametrize("name", ["demo", "null"])
def test_the_starter_has_nothing_to_warn_of_once_its_comments_are_taken_up(name):
    text = starter(name, "us-west-2")
    assert [finding.id for finding in check(loads(text), account())] == ["open-endpoint"]
    config = loads(re.sub(r"(?m)^  # ", "  ", text))
    assert (config.metadata.name, check(config, account())) == (name, [])


@pytest.mark.parametrize(("name", "region"), [("my cluster", "us-west-2"), ("demo", "Oregon")])
def test_the_starter_refuses_a_name_or_region_that_cannot_work(name, region):
    with pytest.raises(KubewrightError, match="my cluster|Oregon"):
        starter(name, region)


def test_the_schema_takes_our_habits_and_refuses_a_typing_error():
    jsonschema.Draft202012Validator.check_schema(json_schema())
    validator = jsonschema.Draft202012Validator(json_schema())
    assert validator.is_valid({"metadata": {"name": "a", "version": 1.3}, "iam": None, "x-anchors": [1]})
    assert not validator.is_valid(
        {"metadata": {"name": "a"}, "managedNodeGroups": [{"name": "a", "spt": True}]}
    )


@needs_shared
def test_eksctls_examples_read_back_the_same_and_fit_the_schema():
    validator = jsonschema.Draft202012Validator(json_schema())
    for path in eksctl_examples():
        config = load(path)
        assert loads(dump(config)) == config, path
        validator.validate(config.stated())
