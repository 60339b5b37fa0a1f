"""Provisioners and AWSNodeTemplates become v1 objects."""

import argparse
from pathlib import Path

import pytest
import yaml

from kubewright.checks.karpenter_pools import faults
from kubewright.cli import karpenter as command
from kubewright.clients.karpenter_crds import fetch
from kubewright.config.reader import loads
from kubewright.errors import KubewrightError
from kubewright.karpenter import VERSIONS, migrate
from tests.support.shared import needs_shared

OLD = Path(__file__).with_name("old-objects.yaml")


def specs(kind, **options):
    return {
        each["metadata"]["name"]: each["spec"]
        for each in migrate(OLD, **options).objects
        if each["kind"] == kind
    }


def run(*words):
    parser = argparse.ArgumentParser()
    command.register(parser.add_subparsers())
    args = parser.parse_args(["karpenter", *map(str, words)])
    return args.run(args)


def test_old_defaults_are_spelt_out():
    general, gpu, inline = specs("NodePool").values()
    assert {
        each["key"].rpartition("/")[2]: each["values"] for each in general["template"]["spec"]["requirements"]
    } == {
        "capacity-type": ["spot"],
        "arch": ["amd64"],
        "os": ["linux"],
        "instance-category": ["c", "m", "r"],
        "instance-generation": ["2"],
    }
    assert not [each for each in gpu["template"]["spec"]["requirements"] if "category" in each["key"]]
    assert [tuple(pool["disruption"].values()) for pool in (general, gpu, inline)] == [
        ("WhenEmptyOrUnderutilized", "0s"),
        ("WhenEmpty", "30s"),
        ("WhenEmpty", "Never"),
    ]
    assert [pool["template"]["spec"]["expireAfter"] for pool in (general, gpu)] == ["604800s", "Never"]
    hops = {
        name: spec["metadataOptions"]["httpPutResponseHopLimit"]
        for name, spec in specs("EC2NodeClass").items()
    }
    assert hops == {"default": 2, "ubuntu": 1, "default-gpu": 2, "inline": 2}


def test_provisioners_with_different_kubelets_get_a_class_each():
    pools, classes = specs("NodePool"), specs("EC2NodeClass")
    kubelets = {
        name: classes[pool["template"]["spec"]["nodeClassRef"]["name"]].get("kubelet")
        for name, pool in pools.items()
    }
    assert kubelets == {
        "general": {"maxPods": 50, "systemReserved": {"cpu": "1"}},
        "gpu": None,
        "inline": None,
    }


def test_selectors_become_one_term_for_each_choice():
    classes = specs("EC2NodeClass")
    assert classes["default"]["subnetSelectorTerms"] == [
        {"tags": {"Name": f"private-{zone}", "tier": "nodes"}} for zone in "ab"
    ]
    assert classes["inline"]["subnetSelectorTerms"] == [{"id": "subnet-0a1"}, {"id": "subnet-0b2"}]
    assert classes["ubuntu"]["amiSelectorTerms"] == [{"name": "ubuntu-eks/*", "owner": "099720109477"}]


def test_the_controllers_settings_move_to_the_classes():
    default = specs("EC2NodeClass")["default"]
    assert (default["instanceProfile"], default["tags"]) == (
        "shop-nodes",
        {"cost-centre": "42", "team": "shop"},
    )
    default = specs("EC2NodeClass", role="nodes", image="al2023@v20251103")["default"]
    assert (default["role"], default["amiSelectorTerms"]) == ("nodes", [{"alias": "al2023@v20251103"}])


def test_whatever_has_no_equivalent_is_named(capsys):
    assert run("migrate", OLD) == 0
    out, err = capsys.readouterr()
    assert tuple(yaml.safe_load_all(out)) == migrate(OLD).objects
    for subject, thing in (
        ("Provisioner general", "kubeletConfiguration.containerRuntime"),
        ("Provisioner general", "the requirement on karpenter.k8s.aws/instance-pods"),
        ("Provisioner inline", "launchTemplate"),
        ("AWSNodeTemplate ubuntu", "amiFamily Ubuntu"),
    ):
        assert f"note: {subject}: {thing} has no equivalent." in err
    assert "the tag kubernetes.io/cluster/shop is Karpenter's own" in err


def test_the_section_can_be_pasted_into_a_cluster_file(capsys):
    run("migrate", "-f", OLD, "--section")
    config = loads("metadata: {name: shop}\n" + capsys.readouterr().out + "  version: 1.14.1\n")
    assert [pool.name for pool in config.karpenter.node_pools] == ["general", "gpu", "inline"]
    assert "${HOSTNAME}" in config.karpenter.node_classes[0].spec["userData"]


@needs_shared
@pytest.mark.parametrize("version", [VERSIONS[0], VERSIONS[-1]])
def test_migrated_objects_fit_the_official_schemas(version):
    crds = {crd["spec"]["names"]["kind"]: crd for crd in fetch(version)}
    assert [
        fault for each in migrate(OLD).objects for fault in faults(crds[each["kind"]], each["spec"])
    ] == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "no Provisioner or AWSNodeTemplate"),
        ("a: [", r"old.yaml:1:5: this is not YAML"),
        ("- 1", "a document with no kind"),
        (
            "{kind: Provisioner, metadata: {name: a}, spec: {providerRef: {name: b}}}",
            "AWSNodeTemplate b. Pass that too",
        ),
        ("{kind: AWSNodeTemplate, metadata: {name: a}}", "Pass --role or --instance-profile"),
        (
            "{kind: AWSNodeTemplate, metadata: {name: a}, spec: [1]}",
            "not objects that Karpenter would have accepted",
        ),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, text, said):
    (tmp_path / "old.yaml").write_text(text)
    with pytest.raises(KubewrightError, match=said):
        migrate(tmp_path / "old.yaml")


@needs_shared
def test_the_old_release_is_exported_from_the_command_line(tmp_path):
    run(
        "export",
        "--name",
        "shop",
        "--release",
        "0.25",
        "--endpoint",
        "https://shop.example",
        "--out",
        tmp_path / "out",
    )
    bodies = [
        body for path in sorted((tmp_path / "out").iterdir()) for body in yaml.safe_load_all(path.read_text())
    ]
    (settings,) = [body["data"] for body in bodies if body["metadata"]["name"] == "karpenter-global-settings"]
    assert (len(bodies), settings["aws.clusterEndpoint"]) == (24, "https://shop.example")
