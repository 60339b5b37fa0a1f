"""Launch templates, placement groups and Auto Scaling groups."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from kubewright.sandbox.cloudformation.resource import Resource, ResourceFailed, ResourceType, resource_type
from kubewright.sandbox.cloudformation.types.ec2 import ec2, tagged
from kubewright.sandbox.core import AwsError, Json, times
from kubewright.sandbox.core.errors import not_modelled

_LAUNCH = {"LaunchTemplate", "MixedInstancesPolicy", "VPCZoneIdentifier", "PlacementGroup"}
_SIZES = ("MinSize", "MaxSize", "DesiredCapacity")
_SETTINGS = (
    "AvailabilityZones CapacityRebalance DefaultInstanceWarmup HealthCheckGracePeriod "
    "HealthCheckType LaunchTemplate "
    "MaxInstanceLifetime MixedInstancesPolicy NewInstancesProtectedFromScaleIn PlacementGroup "
    "TerminationPolicies"
)
_BALANCERS = {"LoadBalancerNames": "LoadBalancers", "TargetGroupARNs": "LoadBalancerTargetGroups"}


@resource_type("AWS::EC2::LaunchTemplate")
class LaunchTemplate(ResourceType):
    name_property = "LaunchTemplateName"

    def create(self, r: Resource) -> None:
        name = r.properties.get("LaunchTemplateName") or r.generated_name(128)
        made = ec2(r, "CreateLaunchTemplate", **r.properties | {"LaunchTemplateName": name})["LaunchTemplate"]
        r.physical_id = made["LaunchTemplateId"]
        r.attributes = {
            "LaunchTemplateId": r.physical_id,
            "DefaultVersionNumber": "1",
            "LatestVersionNumber": "1",
        }

    def update(self, r: Resource, old: Resource) -> None:
        """The default version stays where it is."""
        data = r.pick("LaunchTemplateData", "VersionDescription")
        made = ec2(r, "CreateLaunchTemplateVersion", LaunchTemplateId=r.physical_id, **data)
        r.attributes["LatestVersionNumber"] = str(made["LaunchTemplateVersion"]["VersionNumber"])

    def delete(self, r: Resource) -> None:
        ec2(r, "DeleteLaunchTemplate", LaunchTemplateId=r.physical_id)


@resource_type("AWS::EC2::PlacementGroup")
class PlacementGroup(ResourceType):
    def create(self, r: Resource) -> None:
        tags = tagged(r, "placement-group")
        made = ec2(
            r,
            "CreatePlacementGroup",
            GroupName=r.generated_name(255),
            TagSpecifications=tags,
            **r.stated("Tags"),
        )
        r.attributes = made["PlacementGroup"]
        r.physical_id = r.attributes["GroupName"]

    def delete(self, r: Resource) -> None:
        ec2(r, "DeletePlacementGroup", GroupName=r.physical_id)


def _call(r: Resource, operation: str, /, **params: Any) -> Json:
    return r.ctx.call("autoscaling", operation, AutoScalingGroupName=r.physical_id, **params)


def _described(r: Resource) -> Json:
    groups = r.ctx.quiet.call(
        "autoscaling", "DescribeAutoScalingGroups", AutoScalingGroupNames=[r.physical_id]
    )
    if not groups["AutoScalingGroups"]:
        raise AwsError("NotFound", f"The Auto Scaling group {r.physical_id} does not exist.")
    return dict(groups["AutoScalingGroups"][0])


def _settings(r: Resource) -> Json:
    subnets = ",".join(r.properties.get("VPCZoneIdentifier", [])) or None
    numbers = {name: int(value) for name, value in r.pick(*_SIZES, DefaultCooldown="Cooldown").items()}
    return r.pick(*_SETTINGS.split()) | numbers | {"VPCZoneIdentifier": subnets}


def _tags(r: Resource) -> dict[str, Json]:
    kept = {tag["Key"] for tag in r.properties.get("Tags", []) if not tag["PropagateAtLaunch"]}
    place = {"ResourceId": r.physical_id, "ResourceType": "auto-scaling-group"}
    return {
        k: {"Key": k, "Value": v, "PropagateAtLaunch": k not in kept, **place} for k, v in r.tags().items()
    }


@resource_type("AWS::AutoScaling::AutoScalingGroup")
class ScalingGroup(ResourceType):
    takes = times.AUTO_SCALING_GROUP
    name_property = "AutoScalingGroupName"
    modelled = " ".join(
        (
            _SETTINGS,
            *_SIZES,
            *_BALANCERS,
            "AutoScalingGroupName Cooldown MetricsCollection Tags VPCZoneIdentifier",
        )
    )

    def create(self, r: Resource) -> None:
        named = replace(r, physical_id=r.properties.get("AutoScalingGroupName") or r.generated_name(255))
        _call(
            named,
            "CreateAutoScalingGroup",
            Tags=list(_tags(named).values()),
            **_settings(r),
            **r.pick(*_BALANCERS),
        )
        r.physical_id = named.physical_id
        self._collect_metrics(r)
        r.attributes = {"AutoScalingGroupARN": self._stable(r)["AutoScalingGroupARN"]}

    def _collect_metrics(self, r: Resource) -> None:
        for collection in r.properties.get("MetricsCollection", []):
            _call(r, "EnableMetricsCollection", **collection)

    def _stable(self, r: Resource) -> Json:
        group = _described(r)
        if len(group["Instances"]) < group["DesiredCapacity"]:
            last = r.ctx.quiet.call(
                "autoscaling", "DescribeScalingActivities", AutoScalingGroupName=r.physical_id
            )
            cause = next((a["StatusMessage"] for a in last["Activities"] if "StatusMessage" in a), "")
            raise ResourceFailed(f"Group did not stabilize. Last scaling activity: {cause}")
        return group

    def update(self, r: Resource, old: Resource) -> None:
        if "AutoScalingReplacingUpdate" in r.definition.get("UpdatePolicy", {}):
            raise not_modelled("AutoScalingReplacingUpdate")
        changed, before = r.changed(old), _described(r)
        tags, old_tags = _tags(r), _tags(old)
        if gone := [tag for key, tag in old_tags.items() if key not in tags]:
            r.ctx.call("autoscaling", "DeleteTags", Tags=gone)
        if tags != old_tags:
            r.ctx.call("autoscaling", "CreateOrUpdateTags", Tags=list(tags.values()))
        # The template's sizes are sent whether or not they changed, which undoes any scaling since.
        cleared = {"MaxInstanceLifetime": 0, "CapacityRebalance": False}
        _call(
            r, "UpdateAutoScalingGroup", **{k: v for k, v in cleared.items() if k in changed} | _settings(r)
        )
        for name in changed & _BALANCERS.keys():
            for verb, each in (("Detach", old), ("Attach", r)):
                if each.properties.get(name):
                    _call(r, f"{verb}{_BALANCERS[name]}", **each.pick(name))
        if "MetricsCollection" in changed:
            _call(r, "DisableMetricsCollection")
            self._collect_metrics(r)
        if changed & _LAUNCH and "AutoScalingRollingUpdate" in r.definition.get("UpdatePolicy", {}):
            self._roll(r, before["Instances"])
        self._stable(r)

    def _roll(self, r: Resource, instances: list[Json]) -> None:
        """Nothing drains them first."""
        left = {instance["InstanceId"] for instance in _described(r)["Instances"]}
        for id in [instance["InstanceId"] for instance in instances if instance["InstanceId"] in left]:
            r.ctx.call(
                "autoscaling",
                "TerminateInstanceInAutoScalingGroup",
                InstanceId=id,
                ShouldDecrementDesiredCapacity=False,
            )
            r.ctx.clock.sleep(self.takes.create)

    def delete(self, r: Resource) -> None:
        _described(r)
        _call(r, "DeleteAutoScalingGroup", ForceDelete=True)
