"""Everything that the sandbox does in a running API server, in one loop."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from kubewright.sandbox.core import Json
from kubewright.sandbox.kubernetes.housekeeping import AddonInstaller, finish_namespaces
from kubewright.sandbox.kubernetes.karpenter import Karpenter
from kubewright.sandbox.kubernetes.kubelets import Kubelets, evictable_pods
from kubewright.sandbox.kubernetes.objects import Objects, labels_of, name_of, namespace_of
from kubewright.sandbox.kubernetes.workloads import Workloads

if TYPE_CHECKING:
    from kubewright.sandbox.eks.state import Cluster

_WATCHED = (
    *("Namespace", "Node", "ConfigMap", "ServiceAccount"),
    *("Deployment", "DaemonSet", "PodDisruptionBudget", "Pod"),
)


class Controllers:
    def __init__(
        self, cluster: Cluster, objects: Objects, addons: Callable[[], dict[str, list[Json]]]
    ) -> None:
        self._cluster, self.objects, self._addons = cluster, objects, addons
        self._installer = AddonInstaller(objects)
        self.kubelets = Kubelets(cluster, objects)
        self.karpenter = Karpenter(cluster, objects, self.kubelets, self.evict_from)
        self._workloads = Workloads(cluster, objects, self.kubelets, self.karpenter.health.trouble)
        for kind in _WATCHED:
            objects.watch(kind)

    def settle(self) -> None:
        """Go round until nothing is left to write."""
        for _ in range(20):
            writes = self.objects.writes
            with self._cluster.ctx.locked():
                addons = self._addons()
            self._installer.reconcile(addons)
            self._cluster.plane.aws_auth.reconcile(self.objects)
            self.kubelets.reconcile()
            self._workloads.reconcile()
            self.karpenter.reconcile()
            finish_namespaces(self.objects)
            if self.objects.writes == writes:
                return

    def cordon(self, instances: list[str], cordoned: bool = True) -> list[str]:
        nodes = list(filter(None, map(self.kubelets.node, instances)))
        for node in nodes:
            if bool(node["spec"].get("unschedulable")) != cordoned:
                self.objects.patch(node, {"spec": {"unschedulable": cordoned}})
        return [name_of(node) for node in nodes]

    def evict_from(self, instances: list[str], addons_give_way: bool = False) -> list[str]:
        """Cordon, and evict what the budgets allow just now. Returns the pods that were there."""
        pods = [pod for node in self.cordon(instances) for pod in evictable_pods(self.objects, node)]
        for pod in pods:
            evicted = self.objects.post_to(pod, "eviction", {"apiVersion": "policy/v1", "kind": "Eviction"})
            if not evicted and addons_give_way and "eks.amazonaws.com/component" in labels_of(pod):
                self.objects.delete(pod)
        return [f"{namespace_of(pod)}/{name_of(pod)}" for pod in pods]
