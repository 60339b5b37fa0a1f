"""Our objects against what Karpenter's own Helm chart renders."""

import json
from functools import cache

import pytest
import yaml

from kubewright import karpenter
from kubewright.errors import KubewrightError
from tests.support.shared import SHARED, needs_shared

RELEASES = (*karpenter.VERSIONS, "0.25.0")


@cache
def chart(version):
    text = (SHARED / "karpenter" / version / "chart-rendered.yaml").read_text()
    return by_name(each for each in yaml.load_all(text, yaml.CSafeLoader) if each)


def by_name(bodies):
    return {(b["kind"], b["metadata"].get("namespace"), b["metadata"]["name"]): b for b in bodies}


def ours(version):
    old = {"cluster_endpoint": "https://demo.example", "instance_profile": "demo"}
    settings = old if version == "0.25.0" else {"namespace": "kube-system"}
    options = karpenter.Options(cluster_name="demo", version=version, interruption_queue="demo", **settings)
    return by_name(karpenter.objects(options, crds=False).to_dicts())


def comparable(body):
    """Without the differences that docs/karpenter.md lists, and without order where it means nothing."""
    body = json.loads(json.dumps(body))
    labels = body.pop("metadata").get("labels", {})
    body["aggregated"] = labels.get("rbac.authorization.k8s.io/aggregate-to-admin")
    if "rules" in body:
        body["rules"] = {
            (group, resource, verb, name)
            for rule in body["rules"]
            for group in rule["apiGroups"]
            for resource in rule["resources"]
            for verb in rule["verbs"]
            for name in rule.get("resourceNames", [None])
        }
    if body["kind"] == "Deployment":
        template = body["spec"]["template"]
        del template["metadata"]["annotations"]
        template["spec"].setdefault("schedulerName", "default-scheduler")
        (container,) = template["spec"]["containers"]
        container["image"] = container["image"].partition(":")[0]
        container["env"].sort(key=lambda each: each["name"])
        container.pop("resources", None)
    if "zap-logger-config" in body.get("data", ()):
        body["data"]["zap-logger-config"] = json.loads(body["data"]["zap-logger-config"])
    return {key: value for key, value in body.items() if value != {}}


@needs_shared
@pytest.mark.parametrize("version", RELEASES)
def test_objects_equal_the_charts(version):
    made = {key: body for key, body in ours(version).items() if key[0] != "Namespace"}
    assert made.keys() == chart(version).keys()
    for key, body in made.items():
        assert comparable(body) == comparable(chart(version)[key]), key


@needs_shared
def test_every_published_minor_is_supported():
    assert set(RELEASES) == {path.name for path in (SHARED / "karpenter").iterdir() if path.is_dir()}


@needs_shared
def test_the_old_set_is_complete():
    options = karpenter.Options(
        cluster_name="demo", version="v0.25.0", cluster_endpoint="https://demo.example", role_arn="arn:role"
    )
    made = karpenter.objects(options)
    assert [crd.spec.names.kind for crd in made.crds] == ["AWSNodeTemplate", "Provisioner"]
    assert len(made.mutating_webhooks + made.validating_webhooks) == 5
    assert made.namespace.metadata.name == "karpenter"
    assert made.service_account.metadata.annotations == {"eks.amazonaws.com/role-arn": "arn:role"}
    assert len(made.to_dicts()) == 24


@needs_shared
def test_typed_crds_lose_nothing_of_the_official_ones():
    files = sorted((SHARED / "karpenter" / "1.14.1" / "crds").iterdir())
    official = [yaml.load(path.read_text(), yaml.CSafeLoader)["spec"] for path in files]
    exported = karpenter.objects(karpenter.Options(cluster_name="demo")).files()["10-crds.yaml"]
    assert [crd["spec"] for crd in yaml.load_all(exported, yaml.CSafeLoader)] == official


def test_a_changed_object_is_exported_as_changed():
    made = karpenter.objects(
        karpenter.Options(cluster_name="demo", image_registry="mirror.example/"), crds=False
    )
    made.deployment.spec.template.spec.hostNetwork = True
    (pod,) = [
        body["spec"]["template"]["spec"]
        for body in yaml.safe_load_all(made.files()["60-workloads.yaml"])
        if body["kind"] == "Deployment"
    ]
    assert pod["hostNetwork"] is True
    assert pod["containers"][0]["image"] == "mirror.example/karpenter/controller:1.14.1"


def test_an_unknown_version_is_refused_with_the_list():
    with pytest.raises(KubewrightError, match="1.0.5 is not supported. Use one of 0.25.0, 1.1.10, .*1.14.1"):
        karpenter.objects(karpenter.Options(cluster_name="demo", version="1.0.5"))
