"""Settings of the control plane."""

from typing import Literal

from kubewright.config.instances import Placement
from kubewright.config.model import (
    Model,
    items,
    optional,
    required,
    section,
)

LogType = Literal["api", "audit", "authenticator", "controllerManager", "scheduler", "all", "*"]


class UpgradePolicy(Model):
    """What happens when a version's standard support ends."""

    support_type: Literal["STANDARD", "EXTENDED"] | None = optional(
        "EKS upgrades the cluster, or charges for extended support."
    )


class RollbackConfig(Model):
    """Going back to the previous Kubernetes version."""

    timeout_minutes: int | None = optional("Give up after this long.", ge=0)


class ClusterCloudWatchLogging(Model):
    """The control plane's logs."""

    enable_types: tuple[LogType, ...] = items("The logs to send; all or * for every one.")
    log_retention_in_days: int | None = optional("How long they are kept.", ge=0)


class ClusterCloudWatch(Model):
    """What goes to CloudWatch."""

    cluster_logging: ClusterCloudWatchLogging = section(ClusterCloudWatchLogging, "The control plane's logs.")


class SecretsEncryption(Model):
    """Encryption of Kubernetes secrets with a key of your own."""

    key_arn: str = required("The KMS key.", "keyARN")


class Outpost(Model):
    """A control plane on an Outpost."""

    control_plane_outpost_arn: str | None = optional("The Outpost.", "controlPlaneOutpostARN")
    control_plane_instance_type: str | None = optional("The control plane's instance type.")
    control_plane_placement: Placement | None = optional("Where the control plane's instances are placed.")
    etcd_instance_type: str | None = optional("The instance type for etcd.")
    etcd_placement: Placement | None = optional("Where etcd's instances are placed.")


class ControlPlaneScalingConfig(Model):
    """Capacity set aside for the control plane."""

    tier: str | None = optional("The tier, such as standard or tier-xl.")


class ZonalShiftConfig(Model):
    """Moving traffic out of an impaired zone."""

    enabled: bool | None = optional("Whether that is allowed.")


class ServiceNodePortRange(Model):
    """The ports for NodePort services."""

    min_port: int | None = optional("The first.", ge=1, le=65535)
    max_port: int | None = optional("The last.", ge=1, le=65535)


class KubeAPIServerConfig(Model):
    """Settings of the API server."""

    event_ttl: str | None = optional("How long events are kept, such as 30m.", "eventTTL")
    service_node_port_range: ServiceNodePortRange = section(
        ServiceNodePortRange, "The ports for NodePort services."
    )


class ResourceWeight(Model):
    """How much a resource counts in a node's score."""

    name: str | None = optional("The resource.")
    weight: int | None = optional("Its weight.")


class ScoringStrategy(Model):
    """How nodes are scored."""

    type: str | None = optional("LeastAllocated or MostAllocated.")
    resources: tuple[ResourceWeight, ...] = items("The resources that count.")


class NodeResourcesFitConfig(Model):
    """The scheduler's NodeResourcesFit plug-in."""

    scoring_strategy: ScoringStrategy = section(ScoringStrategy, "How nodes are scored.")


class KubeSchedulerConfig(Model):
    """Settings of the scheduler."""

    node_resources_fit: NodeResourcesFitConfig = section(
        NodeResourcesFitConfig, "The NodeResourcesFit plug-in."
    )


class HorizontalPodAutoscalerControllerConfig(Model):
    """Settings of the horizontal pod autoscaler."""

    horizontal_pod_autoscaler_sync_period: str | None = optional("How often it runs, such as 15s.")


class KubeControllerManagerConfig(Model):
    """Settings of the controller manager."""

    horizontal_pod_autoscaler_controller_config: HorizontalPodAutoscalerControllerConfig = section(
        HorizontalPodAutoscalerControllerConfig, "The horizontal pod autoscaler."
    )
