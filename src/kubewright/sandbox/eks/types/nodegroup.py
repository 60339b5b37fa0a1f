"""AWS::EKS::Nodegroup."""

from __future__ import annotations

from kubewright.sandbox.cloudformation.resource import Resource, ResourceFailed, resource_type
from kubewright.sandbox.core import Json
from kubewright.sandbox.eks.types.calls import EksType, asked, retag, updated, write

_VERSION = ("Version", "ReleaseVersion", "LaunchTemplate")
_CONFIG = ("ScalingConfig", "UpdateConfig", "NodeRepairConfig", "WarmPoolConfig")
_FIXED = ("NodeRole", "Subnets", "InstanceTypes", "AmiType", "CapacityType", "DiskSize", "RemoteAccess")


def _configuration(r: Resource, old: Resource) -> Json:
    changed = r.changed(old)
    change = asked(r, *(name for name in _CONFIG if name in changed))
    if "Labels" in changed:
        labels = r.properties.get("Labels", {})
        gone = [key for key in old.properties.get("Labels", {}) if key not in labels]
        change["labels"] = {"addOrUpdateLabels": labels, "removeLabels": gone}
    if "Taints" in changed:
        taints, before = (asked(one, "Taints").get("taints", []) for one in (r, old))
        kept = [(taint["key"], taint["effect"]) for taint in taints]
        gone = [taint for taint in before if (taint["key"], taint["effect"]) not in kept]
        change["taints"] = {"addOrUpdateTaints": taints, "removeTaints": gone}
    return change


@resource_type("AWS::EKS::Nodegroup")
class NodeGroupType(EksType):
    noun = "Nodegroup"
    name_property = "NodegroupName"

    def create(self, r: Resource) -> None:
        cluster, name = r.properties["ClusterName"], r.properties.get("NodegroupName") or r.generated_name(63)
        key = {"clusterName": cluster, "nodegroupName": name}
        params = asked(r, "Taints", *_VERSION, *_CONFIG, *_FIXED)
        write(r, "CreateNodegroup", **key, **params, labels=r.properties.get("Labels"), tags=r.tags())
        r.physical_id, r.notes["key"] = f"{cluster}/{name}", key
        arn = self.created(r)["nodegroupArn"]
        r.attributes = {"Arn": arn, "Id": r.physical_id, "ClusterName": cluster, "NodegroupName": name}

    def update(self, r: Resource, old: Resource) -> None:
        key, changed = r.notes["key"], r.changed(old) - {"ForceUpdateEnabled"}
        whose = {"name": key["clusterName"], "nodegroupName": key["nodegroupName"]}
        if changed & set(_VERSION):
            if changed - set(_VERSION) or r.stack_tags != old.stack_tags:
                raise ResourceFailed(
                    "Version, ReleaseVersion and LaunchTemplate updates cannot be combined with other updates"
                )
            force = r.properties.get("ForceUpdateEnabled", False)
            updated(r, "UpdateNodegroupVersion", whose, **key, **asked(r, *_VERSION), force=force)
        elif change := _configuration(r, old):
            updated(r, "UpdateNodegroupConfig", whose, **key, **change)
        retag(r, old, r.attributes["Arn"])
