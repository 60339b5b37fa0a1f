"""The sandbox as each node's kubelet, and as the controller that removes the nodes of ended instances."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kubewright.sandbox.core import Json
from kubewright.sandbox.kubernetes.machines import Machine
from kubewright.sandbox.kubernetes.objects import Objects, is_ending, is_ready, labels_of, name_of, owner_of
from kubewright.sandbox.kubernetes.placement import is_fargate

if TYPE_CHECKING:
    from kubewright.sandbox.eks.state import Cluster


def condition(kind: str, true: bool, message: str = "") -> Json:
    return {"type": kind, "status": str(true), "reason": kind if true else f"Not{kind}", "message": message}


def _node(machine: Machine) -> Json:
    size = {"cpu": "2", "memory": "8Gi", "pods": "110"}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": machine.name, "labels": machine.labels},
        "spec": {"providerID": machine.provider_id, "taints": machine.taints},
        "status": {
            "conditions": [condition("Ready", machine.ready)],
            "addresses": [{"type": "InternalIP", "address": machine.address}] if machine.address else [],
            "capacity": size,
            "allocatable": size,
            "nodeInfo": {
                "kubeletVersion": f"v{machine.version}.0-eks-sandbox",
                "operatingSystem": machine.labels["kubernetes.io/os"],
                "architecture": machine.labels["kubernetes.io/arch"],
            },
        },
    }


def evictable_pods(objects: Objects, node: str) -> list[Json]:
    return [
        pod
        for pod in objects.all("Pod")
        if pod["spec"].get("nodeName") == node
        and owner_of(pod).get("kind") != "DaemonSet"
        and pod["status"].get("phase") not in ("Succeeded", "Failed")
    ]


class Kubelets:
    def __init__(self, cluster: Cluster, objects: Objects) -> None:
        self._cluster, self._objects = cluster, objects
        self._registered: dict[str, Machine] = {}
        self._last_state: dict[str, Json] = {}

    def node(self, instance: str) -> Json | None:
        machine = self._registered.get(instance)
        return self._objects.get("Node", machine.name) if machine else None

    def drain_state(self, instance: str) -> Json | None:
        """Drained means cordoned, with only daemon sets' pods left. A deleted node keeps its last state."""
        if node := self.node(instance):
            pods = sorted(
                f"{p['metadata']['namespace']}/{name_of(p)}"
                for p in evictable_pods(self._objects, name_of(node))
            )
            self._last_state[instance] = {
                "drained": bool(node["spec"].get("unschedulable")) and not pods,
                "pods": pods,
            }
        return self._last_state.get(instance)

    def reconcile(self) -> None:
        with self._cluster.ctx.locked():
            machines = {machine.id: machine for machine in self._cluster.fleet.machines()}
            self._cluster.fleet.log_ends()
        nodes = {name_of(node): node for node in self._objects.all("Node")}
        for instance in self._registered.keys() - machines.keys():
            if node := nodes.get(self._registered.pop(instance).name):
                self._objects.delete(node)
        for machine in machines.values():
            if machine.id not in self._registered:
                if not machine.obstacle and self._objects.create(_node(machine)):
                    self._registered[machine.id] = machine
            elif node := nodes.get(machine.name):
                self._follow(node, machine)
        busy = {pod["spec"].get("nodeName") for pod in self._objects.all("Pod")}
        for name, node in nodes.items():
            if is_fargate(node) and name not in busy and not is_ending(node):
                self._objects.delete(node)

    def _follow(self, node: Json, machine: Machine) -> None:
        before = self._registered[machine.id]
        if (before.labels, before.taints) != (machine.labels, machine.taints):
            ours = [(taint["key"], taint["effect"]) for taint in (*before.taints, *machine.taints)]
            others = [t for t in node["spec"].get("taints") or [] if (t["key"], t["effect"]) not in ours]
            labels = {**dict.fromkeys(before.labels), **machine.labels}
            self._objects.patch(
                node, {"metadata": {"labels": labels}, "spec": {"taints": others + machine.taints}}
            )
        self._registered[machine.id] = machine
        if is_ready(node) != machine.ready:
            self._objects.set_status(
                node, {"conditions": [condition("Ready", machine.ready, machine.obstacle)]}
            )
        if node["spec"].get("unschedulable"):
            self.drain_state(machine.id)
        else:
            self._last_state.pop(machine.id, None)

    def fargate_node(self, pod: Json) -> str:
        name = f"fargate-{pod['metadata']['uid'][:13]}"
        labels = {
            "eks.amazonaws.com/compute-type": "fargate",
            "kubernetes.io/hostname": name,
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64",
        }
        taints = [{"key": "eks.amazonaws.com/compute-type", "value": "fargate", "effect": "NoSchedule"}]
        machine = Machine(
            name, name, f"aws:///{name}", "", "", self._cluster.version, labels, taints, ready=True
        )
        self._objects.create(_node(machine))
        return name

    def has_other_cni(self) -> bool:
        words = ("cilium", "calico-node", "flannel", "weave-net", "antrea-agent", "aws-node")
        sets = [
            d for d in self._objects.all("DaemonSet") if "eks.amazonaws.com/component" not in labels_of(d)
        ]
        return any(name_of(daemon_set).endswith(words) for daemon_set in sets)
