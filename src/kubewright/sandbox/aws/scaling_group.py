"""One Auto Scaling group, and how it keeps its size."""

from __future__ import annotations

import uuid
from collections import Counter
from dataclasses import dataclass, field

from kubewright.sandbox.aws.instances import checked_image, template_version
from kubewright.sandbox.core import AwsError, Context, Json


@dataclass
class Group:
    ctx: Context
    """Auto Scaling's own, as which it launches and terminates."""
    settings: Json
    """As DescribeAutoScalingGroups gives them, less instances and tags."""
    tags: dict[str, Json] = field(default_factory=dict)
    instances: dict[str, Json] = field(default_factory=dict)
    """Oldest first."""
    activities: list[Json] = field(default_factory=list)
    hooks: dict[str, Json] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return str(self.settings["AutoScalingGroupName"])

    def described(self) -> Json:
        return self.settings | {"Instances": list(self.instances.values()), "Tags": list(self.tags.values())}

    def tag(self, tag: Json) -> None:
        fixed = {"ResourceId": self.name, "ResourceType": "auto-scaling-group"}
        self.tags[tag["Key"]] = {"Value": "", "PropagateAtLaunch": True} | tag | fixed

    def configure(self, changes: Json) -> None:
        """Take new settings, or refuse them all."""
        settings = self.settings | changes
        for given, other in (
            ("LaunchTemplate", "MixedInstancesPolicy"),
            ("MixedInstancesPolicy", "LaunchTemplate"),
        ):
            if given in changes:
                settings.pop(other, None)
        low, high = settings["MinSize"], settings["MaxSize"]
        desired = changes.get("DesiredCapacity", min(max(settings.get("DesiredCapacity") or low, low), high))
        if low > high:
            raise AwsError(
                "ValidationError", f"Max bound, {high}, must be greater than or equal to min bound, {low}"
            )
        if not low <= desired <= high:
            message = (
                f"Desired capacity:{desired} must be between the specified min size:{low} and max size:{high}"
            )
            raise AwsError("ValidationError", message)
        try:
            if changes.keys() & {"LaunchTemplate", "MixedInstancesPolicy"} or not self.settings.get(
                "AvailabilityZones"
            ):
                self._check_template(settings)
            settings["AvailabilityZones"] = sorted(set(self._subnets(settings).values()))
        except AwsError as error:
            raise AwsError(
                "ValidationError",
                f"You must use a valid fully-formed launch template and subnets. {error.message}",
            ) from None
        self.settings = settings | {"DesiredCapacity": desired}

    def _check_template(self, settings: Json) -> None:
        named, kinds = _launch_choices(settings)
        version = template_version(self.ctx, named)
        named.setdefault("Version", "$Default")
        named |= {key: version[key] for key in ("LaunchTemplateId", "LaunchTemplateName")}
        for kind in kinds:
            checked_image(self.ctx, version["LaunchTemplateData"] | ({"InstanceType": kind} if kind else {}))

    def _subnets(self, settings: Json) -> dict[str, str]:
        """Each subnet's zone."""
        ids = [id.strip() for id in settings.get("VPCZoneIdentifier", "").split(",") if id]
        defaults = [
            {"Name": "default-for-az", "Values": ["true"]},
            {"Name": "availability-zone", "Values": settings.get("AvailabilityZones", [])},
        ]
        found = self.ctx.moto("ec2", "DescribeSubnets", {"SubnetIds": ids} if ids else {"Filters": defaults})
        if not found["Subnets"]:
            raise AwsError("ValidationError", "At least one Availability Zone or VPC Subnet is required.")
        return {subnet["SubnetId"]: subnet["AvailabilityZone"] for subnet in found["Subnets"]}

    def balance(self) -> None:
        suspended = {process["ProcessName"] for process in self.settings["SuspendedProcesses"]}
        while "Launch" not in suspended and len(self.instances) < self.settings["DesiredCapacity"]:
            if not self._launch():
                break
        excess = (
            0 if "Terminate" in suspended else max(len(self.instances) - self.settings["DesiredCapacity"], 0)
        )
        for id in [id for id, instance in self.instances.items() if not instance["ProtectedFromScaleIn"]][
            :excess
        ]:
            self.terminate(id)

    def _launch(self) -> bool:
        named, kinds = _launch_choices(self.settings)
        tags = [{"Key": t["Key"], "Value": t["Value"]} for t in self.tags.values() if t["PropagateAtLaunch"]]
        tags.append({"Key": "aws:autoscaling:groupName", "Value": self.name})
        crowd = Counter(instance["AvailabilityZone"] for instance in self.instances.values())
        try:
            subnets, version = self._subnets(self.settings), template_version(self.ctx, named)
        except AwsError as error:
            self._note("Launching a new EC2 instance.", error.message)
            return False
        pinned = {"LaunchTemplateId": version["LaunchTemplateId"], "Version": str(version["VersionNumber"])}
        refusal = ""
        for subnet in sorted(subnets, key=lambda id: (crowd[subnets[id]], subnets[id])):
            for kind in kinds:
                try:
                    instance = self.ctx.call(
                        "ec2",
                        "RunInstances",
                        LaunchTemplate=pinned,
                        InstanceType=kind,
                        SubnetId=subnet,
                        MinCount=1,
                        MaxCount=1,
                        InstanceMarketOptions={"MarketType": "spot"} if self._next_is_spot() else None,
                        TagSpecifications=[{"ResourceType": "instance", "Tags": tags}],
                    )["Instances"][0]
                except AwsError as error:
                    refusal = f"{error.code} - {error.message}"
                    continue
                self.instances[instance["InstanceId"]] = {
                    "InstanceId": instance["InstanceId"],
                    "InstanceType": instance["InstanceType"],
                    "AvailabilityZone": subnets[subnet],
                    "LifecycleState": "InService",
                    "HealthStatus": "Healthy",
                    "LaunchTemplate": named | pinned,
                    "ProtectedFromScaleIn": self.settings["NewInstancesProtectedFromScaleIn"],
                }
                self._note(f"Launching a new EC2 instance: {instance['InstanceId']}")
                return True
        self._note("Launching a new EC2 instance.", refusal)
        return False

    def _next_is_spot(self) -> bool:
        mix = self.settings.get("MixedInstancesPolicy", {}).get("InstancesDistribution", {})
        above: int = len(self.instances) - mix.get("OnDemandBaseCapacity", 0)
        share: int = mix.get("OnDemandPercentageAboveBaseCapacity", 100)
        return above >= 0 and -(-(above + 1) * share // 100) == -(-above * share // 100)

    def terminate(self, id: str) -> Json:
        del self.instances[id]
        self.ctx.call("ec2", "TerminateInstances", InstanceIds=[id])
        return self._note(f"Terminating EC2 instance: {id}")

    def _note(self, description: str, failure: str | None = None) -> Json:
        activity = {
            "ActivityId": str(uuid.uuid4()),
            "AutoScalingGroupName": self.name,
            "Description": description,
            "Cause": "The group's size differed from its desired capacity.",
            "StartTime": self.ctx.clock.now(),
            "StatusCode": "Failed" if failure else "Successful",
            "StatusMessage": failure,
            "Progress": 100,
        }
        self.activities.insert(0, activity)
        return activity


def _launch_choices(settings: Json) -> tuple[Json, list[str | None]]:
    """The launch template, and the instance types to try; None is the template's own."""
    if "LaunchTemplate" in settings:
        return settings["LaunchTemplate"], [None]
    mixed = settings.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {})
    if "LaunchTemplateSpecification" not in mixed:
        raise AwsError(
            "ValidationError", "Valid requests must contain either LaunchTemplate or MixedInstancesPolicy."
        )
    kinds = [override.get("InstanceType") for override in mixed.get("Overrides", [])]
    return mixed["LaunchTemplateSpecification"], kinds or [None]
