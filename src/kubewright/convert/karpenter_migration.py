"""Provisioners and AWSNodeTemplates, up to Karpenter 0.31, as v1 NodePools and EC2NodeClasses."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from kubewright.blueprint.karpenter.pools import CLASS_KIND
from kubewright.convert.karpenter_templates import Defaults, class_spec
from kubewright.errors import KubewrightError
from kubewright.snapshot.kinds import API_VERSIONS

Data = dict[str, Any]

_AWS = "karpenter.k8s.aws"
_DO_NOT_DISRUPT = ("karpenter.sh/do-not-evict", "karpenter.sh/do-not-consolidate")
_GONE_LABELS = ("karpenter.sh/provisioner-name", f"{_AWS}/instance-pods", f"{_AWS}/instance-ami-id")
_PICK_TYPES = {
    "node.kubernetes.io/instance-type",
    "beta.kubernetes.io/instance-type",
    *(f"{_AWS}/instance-{name}" for name in ("category", "family", "generation")),
}
_KUBELET = {
    *("clusterDNS", "cpuCFSQuota", "evictionHard", "evictionMaxPodGracePeriod", "evictionSoft"),
    *("evictionSoftGracePeriod", "imageGCHighThresholdPercent", "imageGCLowThresholdPercent"),
    *("kubeReserved", "maxPods", "podsPerCore", "systemReserved"),
}


@dataclass(frozen=True)
class Migration:
    objects: tuple[Data, ...]
    """The classes, then the pools."""
    notes: tuple[str, ...]
    """What has no equivalent, or behaves differently now."""

    @property
    def section(self) -> Data:
        """The same, as fields of a cluster file's `karpenter` section."""
        return {
            field: [
                {"name": o["metadata"]["name"], "spec": o["spec"]} for o in self.objects if o["kind"] == kind
            ]
            for field, kind in (("nodeClasses", "EC2NodeClass"), ("nodePools", "NodePool"))
        }


def migrate(documents: Iterable[Mapping[str, Any]], defaults: Defaults) -> Migration:
    """Old defaults are spelt out, so that the new objects start the same nodes."""
    notes: list[str] = []
    old: dict[str, dict[str, Mapping[str, Any]]] = {"Provisioner": {}, "AWSNodeTemplate": {}}
    for document in documents:
        kind, name = document.get("kind"), (document.get("metadata") or {}).get("name")
        if (kind, name) == ("ConfigMap", "karpenter-global-settings"):
            defaults = defaults.or_settings(document.get("data") or {})
        elif kind not in old:
            notes.append(
                f"{kind} {name}: it is neither a Provisioner nor an AWSNodeTemplate, and was left out."
            )
        elif not name or name in old[kind]:
            raise KubewrightError(
                f"Each {kind} needs a name of its own, and one has {name or 'none'}. Rename it."
            )
        else:
            old[kind][name] = document.get("spec") or {}
    if not any(old.values()):
        raise KubewrightError(
            "There is no Provisioner or AWSNodeTemplate to migrate. "
            "Pass what `kubectl get provisioners,awsnodetemplates -o yaml` prints."
        )

    def noting(subject: str) -> Callable[[str], None]:
        return lambda text: notes.append(f"{subject}: {text}")

    templates = {
        name: class_spec(spec, defaults, noting(f"AWSNodeTemplate {name}"))
        for name, spec in old["AWSNodeTemplate"].items()
    }
    classes: dict[str, Data] = {}
    pools = []
    for name, spec in old["Provisioner"].items():
        note = noting(f"Provisioner {name}")
        if reference := (spec.get("providerRef") or {}).get("name"):
            if reference not in templates:
                raise KubewrightError(
                    f"Provisioner {name} uses the AWSNodeTemplate {reference}. Pass that too."
                )
            base = templates[reference]
        else:
            base = class_spec(spec.get("provider") or {}, defaults, note)
        kubelet = _kubelet(spec.get("kubeletConfiguration") or {}, note)
        wanted = base | ({"kubelet": kubelet} if kubelet else {})
        used = reference or (name if name not in templates else f"{name}-inline")
        # The kubelet's settings moved to the class, so provisioners that differ in them cannot share one.
        while classes.setdefault(used, wanted) != wanted:
            used = f"{used}-{name}"
        if reference and used != reference:
            note(f"its kubelet settings differ from others' on {reference}, so it has the class {used}.")
        pools.append(_object("NodePool", name, _pool_spec(spec, used, note)))
    bodies = [_object("EC2NodeClass", name, spec) for name, spec in (templates | classes).items()]
    notes.append(
        "Your workloads: karpenter.sh/provisioner-name is now karpenter.sh/nodepool, "
        "and karpenter.sh/do-not-evict is karpenter.sh/do-not-disrupt."
    )
    return Migration((*bodies, *pools), tuple(notes))


def _object(kind: str, name: str, spec: Data) -> Data:
    copy = json.loads(json.dumps(spec))
    return {"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": {"name": name}, "spec": copy}


def _pool_spec(stated: Mapping[str, Any], node_class: str, note: Callable[[str], None]) -> Data:
    old = {key: value for key, value in stated.items() if value is not None}
    labels = {key: str(value) for key, value in old.pop("labels", {}).items()}
    annotations = {
        "karpenter.sh/do-not-disrupt" if key in _DO_NOT_DISRUPT else key: str(value)
        for key, value in old.pop("annotations", {}).items()
    }
    requirements = _requirements(old.pop("requirements", ()), labels, note)
    for key in labels.keys() & _GONE_LABELS:
        del labels[key]
        note(f"the label {key} has no equivalent.")
    lifetime = old.pop("ttlSecondsUntilExpired", None)
    if lifetime is not None:
        note("an expired node is now drained at once, with no replacement started first.")
    node = {
        "nodeClassRef": {**CLASS_KIND, "name": node_class},
        "requirements": requirements,
        "expireAfter": "Never" if lifetime is None else f"{lifetime}s",
    }
    for field in ("taints", "startupTaints"):
        if taints := old.pop(field, ()):
            node[field] = [
                {k: str(v) for k, v in each.items() if k != "timeAdded" and v != ""} for each in taints
            ]

    empty_for = old.pop("ttlSecondsAfterEmpty", None)
    if old.pop("consolidation", {}).get("enabled"):
        disruption = {"consolidationPolicy": "WhenEmptyOrUnderutilized", "consolidateAfter": "0s"}
    else:
        after = "Never" if empty_for is None else f"{empty_for}s"
        disruption = {"consolidationPolicy": "WhenEmpty", "consolidateAfter": after}
    limits = {key: str(value) for key, value in (old.pop("limits", {}).get("resources") or {}).items()}
    metadata = {key: value for key, value in (("labels", labels), ("annotations", annotations)) if value}
    spec = {
        "template": ({"metadata": metadata} if metadata else {}) | {"spec": node},
        "disruption": disruption,
        "limits": limits,
        "weight": old.pop("weight", 0),
    }
    for key in sorted(old.keys() - {"providerRef", "provider", "kubeletConfiguration"}):
        note(f"{key} has no equivalent.")
    return {key: value for key, value in spec.items() if value}


def _requirements(
    stated: Iterable[Mapping[str, Any]], labels: Mapping[str, str], note: Callable[[str], None]
) -> list[Data]:
    requirements = []
    for each in stated:
        if each["key"] in _GONE_LABELS:
            note(f"the requirement on {each['key']} has no equivalent.")
        else:
            values = {"values": [str(value) for value in each["values"]]} if each.get("values") else {}
            requirements.append({"key": each["key"], "operator": each["operator"], **values})
    keys = {*labels, *(each["key"] for each in requirements)}
    implied = [
        ("karpenter.sh/capacity-type", "In", ["on-demand"]),
        ("kubernetes.io/arch", "In", ["amd64"]),
        ("kubernetes.io/os", "In", ["linux"]),
    ]
    if not keys & _PICK_TYPES:
        implied += [
            (f"{_AWS}/instance-category", "In", ["c", "m", "r"]),
            (f"{_AWS}/instance-generation", "Gt", ["2"]),
        ]
    return requirements + [
        {"key": key, "operator": operator, "values": values}
        for key, operator, values in implied
        if not {key, f"beta.{key}"} & keys
    ]


def _kubelet(stated: Mapping[str, Any], note: Callable[[str], None]) -> Data:
    for key in sorted(stated.keys() - _KUBELET):
        note(f"kubeletConfiguration.{key} has no equivalent.")
    return {
        key: {name: str(amount) for name, amount in value.items()} if isinstance(value, Mapping) else value
        for key, value in stated.items()
        if key in _KUBELET and value is not None
    }
