"""Deployments, daemon sets, the scheduler and disruption budgets. No container runs."""

from __future__ import annotations

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

from kubewright.sandbox.core import Json
from kubewright.sandbox.kubernetes import placement
from kubewright.sandbox.kubernetes.kubelets import Kubelets, condition
from kubewright.sandbox.kubernetes.objects import (
    Objects,
    is_ending,
    is_ready,
    labels_of,
    name_of,
    namespace_of,
    owned_by,
    owner_of,
)

if TYPE_CHECKING:
    from kubewright.sandbox.eks.state import Cluster

_HASH = "pod-template-hash"


def _template_hash(owner: Json) -> str:
    return hashlib.sha256(json.dumps(owner["spec"]["template"], sort_keys=True).encode()).hexdigest()[:10]


def _amount(value: int | str, total: int) -> int:
    return math.ceil(total * int(value.rstrip("%")) / 100) if isinstance(value, str) else value


class Workloads:
    def __init__(
        self, cluster: Cluster, objects: Objects, kubelets: Kubelets, trouble: Callable[[Json], str]
    ) -> None:
        """`trouble(pod)` says what keeps a running pod from being ready."""
        self._cluster, self._objects, self._kubelets, self._trouble = cluster, objects, kubelets, trouble

    def _pods_by_owner(self) -> dict[str, list[Json]]:
        pods = defaultdict(list)
        for pod in self._objects.all("Pod"):
            if not is_ending(pod):
                pods[owner_of(pod).get("uid", "")].append(pod)
        return pods

    def reconcile(self) -> None:
        owners = [*self._objects.all("DaemonSet"), *self._objects.all("Deployment")]
        self._remove_pods({owner["metadata"]["uid"]: _template_hash(owner) for owner in owners})
        pods = self._pods_by_owner()
        for owner in owners:
            self._scale(owner, pods[owner["metadata"]["uid"]])
        for pod in self._objects.all("Pod"):
            if not pod["spec"].get("nodeName") and not is_ending(pod):
                self._schedule(pod)
        self._run_pods()
        pods = self._pods_by_owner()
        for owner in owners:
            self._report(owner, pods[owner["metadata"]["uid"]])
        for budget in self._objects.all("PodDisruptionBudget"):
            self._keep_true(budget, {owner["metadata"]["uid"]: owner for owner in owners})

    def _remove_pods(self, hashes: dict[str, str]) -> None:
        nodes = {name_of(node) for node in self._objects.all("Node")}
        for pod in self._objects.all("Pod"):
            owner, node = owner_of(pod), pod["spec"].get("nodeName")
            ours = owner.get("kind") in ("Deployment", "DaemonSet") and _HASH in labels_of(pod)
            outdated = ours and hashes.get(owner["uid"]) != labels_of(pod)[_HASH]
            held = is_ending(pod) and pod["metadata"].get("finalizers")
            if not held and (is_ending(pod) or outdated or (node and node not in nodes)):
                self._objects.delete(pod)

    def _homes(self, daemon_set: Json) -> list[str]:
        spec, nodes = daemon_set["spec"]["template"]["spec"], self._objects.all("Node")
        return [name_of(n) for n in nodes if placement.fits_node(spec, n) and not placement.is_fargate(n)]

    def _scale(self, owner: Json, pods: list[Json]) -> None:
        if owner["kind"] == "DaemonSet":
            taken = {pod["spec"]["nodeName"] for pod in pods}
            missing = [{"nodeName": node} for node in self._homes(owner) if node not in taken]
        else:
            missing = [{}] * (owner["spec"]["replicas"] - len(pods))
            for pod in sorted(pods, key=is_ready, reverse=True)[owner["spec"]["replicas"] :]:
                self._objects.delete(pod)
        template, namespace = owner["spec"]["template"], namespace_of(owner)
        account = template["spec"].get("serviceAccountName", "default")
        if missing and (account == "default" or self._objects.get("ServiceAccount", account, namespace)):
            metadata = {
                "generateName": f"{name_of(owner)}-",
                "namespace": namespace,
                "labels": {**labels_of(template), _HASH: _template_hash(owner)},
                "annotations": template["metadata"].get("annotations"),
                "ownerReferences": owned_by(owner),
            }
            for place in missing:
                spec = {**template["spec"], **place}
                self._objects.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})

    def _schedule(self, pod: Json) -> None:
        if placement.fargate_profile(self._cluster, namespace_of(pod), labels_of(pod)):
            node = self._kubelets.fargate_node(pod)
        else:
            node = placement.choose_node(pod, self._objects.all("Node"), self._objects.all("Pod"))
        if node:
            self._objects.post_to(
                pod, "binding", {"apiVersion": "v1", "kind": "Binding", "target": {"name": node}}
            )
        elif not pod["status"].get("conditions"):
            refusal = {**condition("PodScheduled", False, "No node fits the pod."), "reason": "Unschedulable"}
            self._objects.set_status(pod, {"conditions": [refusal]})

    def _run_pods(self) -> None:
        ready_nodes = {name_of(node): is_ready(node) for node in self._objects.all("Node")}
        for pod in self._objects.all("Pod"):
            node, phase = pod["spec"].get("nodeName"), pod["status"].get("phase")
            if node not in ready_nodes or is_ending(pod) or phase in ("Succeeded", "Failed"):
                continue
            trouble = self._trouble(pod) if ready_nodes[node] else "Its node is not ready."
            said = [c.get("message", "") for c in pod["status"].get("conditions", []) if c["type"] == "Ready"]
            if said != [trouble]:
                conditions = [condition("PodScheduled", True), condition("Ready", not trouble, trouble)]
                self._objects.set_status(pod, {"phase": "Running", "conditions": conditions})

    def _report(self, owner: Json, pods: list[Json]) -> None:
        ready, status = sum(map(is_ready, pods)), {"observedGeneration": owner["metadata"]["generation"]}
        if owner["kind"] == "DaemonSet":
            status |= dict.fromkeys(("currentNumberScheduled", "updatedNumberScheduled"), len(pods))
            status |= {
                "desiredNumberScheduled": len(self._homes(owner)),
                "numberReady": ready,
                "numberAvailable": ready,
            }
        else:
            wanted = owner["spec"]["replicas"]
            available = {"type": "Available", "status": str(ready >= wanted)}
            status |= {"replicas": len(pods), "updatedReplicas": len(pods), "readyReplicas": ready}
            status |= {"availableReplicas": ready, "unavailableReplicas": max(wanted - ready, 0)}
            if available["status"] not in [c["status"] for c in owner["status"].get("conditions", [])]:
                status["conditions"] = [available]
        self._objects.set_status(owner, status)

    def _keep_true(self, budget: Json, owners: dict[str, Json]) -> None:
        spec, held = budget["spec"], budget.get("status", {})
        near = [pod for pod in self._objects.all("Pod") if namespace_of(pod) == namespace_of(budget)]
        pods = [pod for pod in near if placement.selects(spec.get("selector"), labels_of(pod))]
        # A pod whose eviction was granted counts as gone, though its deletion may not show yet.
        granted = held.get("disruptedPods") or {}
        leaving = {name_of(pod) for pod in pods if name_of(pod) in granted and not is_ending(pod)}
        healthy = sum(is_ready(pod) and not is_ending(pod) and name_of(pod) not in leaving for pod in pods)
        scales = {
            owner_of(pod).get("uid", name_of(pod)): owners.get(owner_of(pod).get("uid", ""), {}).get(
                "spec", {}
            )
            for pod in pods
        }
        expected = max(sum(scale.get("replicas", 1) for scale in scales.values()), len(pods))
        if "maxUnavailable" in spec:
            desired = max(expected - _amount(spec["maxUnavailable"], expected), 0)
        else:
            desired = _amount(spec.get("minAvailable", 0), expected)
        status = {
            "observedGeneration": budget["metadata"]["generation"],
            "expectedPods": expected,
            "currentHealthy": healthy,
            "desiredHealthy": desired,
            "disruptionsAllowed": max(healthy - desired, 0),
        }
        if not status.items() <= held.items() or granted.keys() - leaving:
            guard = {"resourceVersion": budget["metadata"]["resourceVersion"]}
            status["disruptedPods"] = dict.fromkeys(granted.keys() - leaving)
            self._objects.patch(budget, {"metadata": guard, "status": status}, "status")
