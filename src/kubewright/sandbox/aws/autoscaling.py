"""Auto Scaling's API. Groups launch and terminate through EC2's, at once."""

from __future__ import annotations

import uuid

from kubewright.sandbox.aws import quotas
from kubewright.sandbox.aws.filters import filtered
from kubewright.sandbox.aws.quotas import Quotas
from kubewright.sandbox.aws.scaling_group import Group
from kubewright.sandbox.core import AwsError, Context, Host, Json, Service, operation
from kubewright.sandbox.core.errors import not_modelled

_PROCESSES = (
    "Launch Terminate AddToLoadBalancer AlarmNotification AZRebalance HealthCheck InstanceRefresh "
    "ReplaceUnhealthy ScheduledActions"
)
_METRICS = (
    "GroupMinSize GroupMaxSize GroupDesiredCapacity GroupInServiceInstances GroupPendingInstances "
    "GroupStandbyInstances GroupTerminatingInstances GroupTotalInstances"
)
_SERVICE_ROLE = "role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling"


def _invalid(message: str) -> AwsError:
    return AwsError("ValidationError", message, 400)


class AutoScaling(Service):
    name = "autoscaling"

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        host.watch(self._replace_terminated)

    def reset(self) -> None:
        self._regions: dict[str, dict[str, Group]] = {}

    def _groups(self, ctx: Context) -> dict[str, Group]:
        return self._regions.setdefault(ctx.region, {})

    def _group(self, ctx: Context, params: Json) -> Group:
        if (name := params.get("AutoScalingGroupName") or params.get("ResourceId")) not in self._groups(ctx):
            raise _invalid(f"AutoScalingGroup name not found - AutoScalingGroup '{name}' not found")
        return self._groups(ctx)[name]

    def _holder(self, ctx: Context, id: str) -> Group:
        for group in self._groups(ctx).values():
            if id in group.instances:
                return group
        raise _invalid(f"Instance Id not found - No managed instance found for instance ID: {id}")

    def _replace_terminated(self, ctx: Context, service: str, name: str, params: Json, reply: Json) -> None:
        if (service, name) == ("ec2", "TerminateInstances"):
            for group in list(self._groups(ctx).values()):
                if [id for id in params["InstanceIds"] if group.instances.pop(id, None)]:
                    group.balance()

    def inventory(self, ctx: Context) -> dict[str, Json]:
        return {
            f"group/{name}": g.described() | {"CreatedTime": None} for name, g in self._groups(ctx).items()
        }

    @operation
    def create_auto_scaling_group(self, ctx: Context, params: Json) -> None:
        name = params["AutoScalingGroupName"]
        if name in self._groups(ctx):
            raise AwsError("AlreadyExists", f"AutoScalingGroup by this name already exists - {name}")
        if params.keys() & {"LaunchConfigurationName", "InstanceId"}:
            raise not_modelled("Auto Scaling groups with no launch template")
        if len(self._groups(ctx)) >= self.host.service(Quotas).value(ctx, *quotas.SCALING_GROUPS):
            raise AwsError("LimitExceeded", "The maximum number of Auto Scaling groups has been reached.")
        tags, hooks = params.pop("Tags", []), params.pop("LifecycleHookSpecificationList", [])
        defaults = {
            "AutoScalingGroupARN": ctx.arn(
                "autoscaling", f"autoScalingGroup:{uuid.uuid4()}:autoScalingGroupName/{name}"
            ),
            "CreatedTime": ctx.clock.now(),
            "DefaultCooldown": 300,
            "HealthCheckType": "EC2",
            "HealthCheckGracePeriod": 0,
            "TerminationPolicies": ["Default"],
            "NewInstancesProtectedFromScaleIn": False,
            "ServiceLinkedRoleARN": ctx.arn("iam", _SERVICE_ROLE),
            **{
                key: []
                for key in ("SuspendedProcesses", "EnabledMetrics", "LoadBalancerNames", "TargetGroupARNs")
            },
        }
        group = Group(ctx.acting_as("autoscaling", ctx.arn("iam", _SERVICE_ROLE)), defaults)
        group.configure(params)
        for tag in tags:
            group.tag(tag)
        group.hooks = {hook["LifecycleHookName"]: hook | {"AutoScalingGroupName": name} for hook in hooks}
        self._groups(ctx)[name] = group
        group.balance()

    @operation
    def update_auto_scaling_group(self, ctx: Context, params: Json) -> None:
        group = self._group(ctx, params)
        group.configure(params)
        group.balance()

    @operation
    def set_desired_capacity(self, ctx: Context, params: Json) -> None:
        params.pop("HonorCooldown", None)
        self.update_auto_scaling_group(ctx, params)

    @operation
    def delete_auto_scaling_group(self, ctx: Context, params: Json) -> None:
        group = self._group(ctx, params)
        if group.instances and not params.get("ForceDelete"):
            message = (
                "You cannot delete an AutoScalingGroup while there are instances or pending Spot "
                "instance request(s) still in the group."
            )
            raise AwsError("ResourceInUse", message)
        for id in list(group.instances):
            group.terminate(id)
        del self._groups(ctx)[group.name]

    @operation
    def describe_auto_scaling_groups(self, ctx: Context, params: Json) -> Json:
        groups = self._groups(ctx)
        found = [
            groups[name].described()
            for name in params.get("AutoScalingGroupNames") or groups
            if name in groups
        ]
        return {"AutoScalingGroups": filtered(found, params, {})}

    @operation
    def describe_auto_scaling_instances(self, ctx: Context, params: Json) -> Json:
        found = [
            instance | {"AutoScalingGroupName": name, "HealthStatus": "HEALTHY"}
            for name, group in self._groups(ctx).items()
            for id, instance in group.instances.items()
            if id in (params.get("InstanceIds") or [id])
        ]
        return {"AutoScalingInstances": found}

    @operation
    def describe_scaling_activities(self, ctx: Context, params: Json) -> Json:
        groups = [
            g for name, g in self._groups(ctx).items() if params.get("AutoScalingGroupName") in (None, name)
        ]
        return {"Activities": [activity for group in groups for activity in group.activities]}

    def _make_room(self, group: Group, params: Json, count: int) -> None:
        if params["ShouldDecrementDesiredCapacity"]:
            group.configure({"DesiredCapacity": group.settings["DesiredCapacity"] - count})

    @operation
    def terminate_instance_in_auto_scaling_group(self, ctx: Context, params: Json) -> Json:
        group = self._holder(ctx, params["InstanceId"])
        self._make_room(group, params, 1)
        activity = group.terminate(params["InstanceId"])
        group.balance()
        return {"Activity": activity}

    def _members(self, ctx: Context, params: Json) -> Group:
        group = self._group(ctx, params)
        if strangers := [id for id in params.get("InstanceIds", []) if id not in group.instances]:
            raise _invalid(f"The instance {strangers[0]} is not part of Auto Scaling group {group.name}.")
        return group

    @operation
    def detach_instances(self, ctx: Context, params: Json) -> None:
        group, ids = self._members(ctx, params), set(params.get("InstanceIds", []))
        self._make_room(group, params, len(ids))
        for id in ids:
            del group.instances[id]
        group.balance()

    @operation
    def set_instance_protection(self, ctx: Context, params: Json) -> None:
        group = self._members(ctx, params)
        for id in params["InstanceIds"]:
            group.instances[id]["ProtectedFromScaleIn"] = params["ProtectedFromScaleIn"]
        group.balance()

    def _edit(self, ctx: Context, params: Json, key: str, items: list[object], add: bool) -> None:
        group = self._group(ctx, params)
        group.settings[key] = [item for item in group.settings[key] if item not in items] + (
            items if add else []
        )
        group.balance()

    @operation
    def suspend_processes(self, ctx: Context, params: Json, add: bool = True) -> None:
        names = params.get("ScalingProcesses") or _PROCESSES.split()
        if unknown := set(names) - set(_PROCESSES.split()):
            raise _invalid(f"Invalid process name: {unknown.pop()}")
        items: list[object] = [{"ProcessName": name, "SuspensionReason": "User suspended"} for name in names]
        self._edit(ctx, params, "SuspendedProcesses", items, add)

    @operation
    def resume_processes(self, ctx: Context, params: Json) -> None:
        self.suspend_processes(ctx, params, add=False)

    @operation
    def enable_metrics_collection(self, ctx: Context, params: Json, add: bool = True) -> None:
        names = params.get("Metrics") or _METRICS.split()
        self._edit(
            ctx, params, "EnabledMetrics", [{"Metric": n, "Granularity": "1Minute"} for n in names], add
        )

    @operation
    def disable_metrics_collection(self, ctx: Context, params: Json) -> None:
        self.enable_metrics_collection(ctx, params, add=False)

    @operation
    def attach_load_balancers(self, ctx: Context, params: Json) -> None:
        self._edit(ctx, params, "LoadBalancerNames", params["LoadBalancerNames"], True)

    @operation
    def detach_load_balancers(self, ctx: Context, params: Json) -> None:
        self._edit(ctx, params, "LoadBalancerNames", params["LoadBalancerNames"], False)

    @operation
    def attach_load_balancer_target_groups(self, ctx: Context, params: Json) -> None:
        self._edit(ctx, params, "TargetGroupARNs", params["TargetGroupARNs"], True)

    @operation
    def detach_load_balancer_target_groups(self, ctx: Context, params: Json) -> None:
        self._edit(ctx, params, "TargetGroupARNs", params["TargetGroupARNs"], False)

    @operation
    def create_or_update_tags(self, ctx: Context, params: Json) -> None:
        for group, tag in [(self._group(ctx, tag), tag) for tag in params["Tags"]]:
            group.tag(tag)

    @operation
    def delete_tags(self, ctx: Context, params: Json) -> None:
        for group, tag in [(self._group(ctx, tag), tag) for tag in params["Tags"]]:
            group.tags.pop(tag["Key"], None)

    @operation
    def describe_tags(self, ctx: Context, params: Json) -> Json:
        tags = [tag for group in self._groups(ctx).values() for tag in group.tags.values()]
        fields = {
            "auto-scaling-group": "ResourceId",
            "key": "Key",
            "value": "Value",
            "propagate-at-launch": "PropagateAtLaunch",
        }
        return {"Tags": filtered(tags, params, fields)}

    @operation
    def put_lifecycle_hook(self, ctx: Context, params: Json) -> None:
        hooks, name = self._group(ctx, params).hooks, params["LifecycleHookName"]
        hooks[name] = hooks.get(name, {"DefaultResult": "ABANDON", "HeartbeatTimeout": 3600}) | params

    @operation
    def delete_lifecycle_hook(self, ctx: Context, params: Json) -> None:
        if not self._group(ctx, params).hooks.pop(params["LifecycleHookName"], None):
            raise _invalid(f"No Lifecycle Hook found with name '{params['LifecycleHookName']}'")

    @operation
    def describe_lifecycle_hooks(self, ctx: Context, params: Json) -> Json:
        hooks = self._group(ctx, params).hooks
        return {
            "LifecycleHooks": [
                hooks[name] for name in params.get("LifecycleHookNames") or hooks if name in hooks
            ]
        }

    @operation
    def describe_warm_pool(self, ctx: Context, params: Json) -> Json:
        """PutWarmPool is not modelled, so no group has one; nor can there be a launch configuration."""
        self._group(ctx, params)
        return {"Instances": []}

    @operation
    def describe_launch_configurations(self, ctx: Context, params: Json) -> Json:
        return {"LaunchConfigurations": []}
