"""Rules for the settings that a cluster gets at creation or by an update."""

from __future__ import annotations

from contextlib import suppress

from kubewright.sandbox.core import AwsError, Context, Json
from kubewright.sandbox.eks.cluster_network import check_endpoint, check_remote_networks
from kubewright.sandbox.eks.roles import require_role
from kubewright.sandbox.eks.state import Cluster, invalid
from kubewright.sandbox.eks.versions import OLDEST_STANDARD, minor

LOG_TYPES = ("api", "audit", "authenticator", "controllerManager", "scheduler")


def enabled_logs(logging: Json) -> set[str]:
    return {
        kind for setup in logging.get("clusterLogging", []) if setup["enabled"] for kind in setup["types"]
    }


def logging_after(before: Json, change: Json) -> Json:
    """Types that the change does not name stay as they are."""
    enabled = enabled_logs(before)
    for setup in change.get("clusterLogging", []):
        types = set(setup.get("types", []))
        if unknown := types - set(LOG_TYPES):
            raise invalid(f"Unknown log types: {sorted(unknown)}")
        enabled = enabled | types if setup.get("enabled") else enabled - types
    setups = [
        {"types": [kind for kind in LOG_TYPES if (kind in enabled) == state], "enabled": state}
        for state in (True, False)
    ]
    return {"clusterLogging": [setup for setup in setups if setup["types"]]}


def ensure_log_group(cluster: Cluster) -> None:
    if enabled_logs(cluster.facts["logging"]):
        with suppress(AwsError):
            cluster.ctx.call("logs", "CreateLogGroup", logGroupName=f"/aws/eks/{cluster.name}/cluster")


def auto_mode_switches(facts: Json) -> set[bool | None]:
    return {
        facts.get("computeConfig", {}).get("enabled"),
        facts.get("storageConfig", {}).get("blockStorage", {}).get("enabled"),
        facts.get("kubernetesNetworkConfig", {}).get("elasticLoadBalancing", {}).get("enabled"),
    }


AUTO_MODE_TOGETHER = (
    "For EKS Auto Mode, please ensure that all required configs, including computeConfig, "
    "kubernetesNetworkConfig, and blockStorage are all either fully enabled or fully disabled."
)


def _check_auto_mode(ctx: Context, facts: Json) -> None:
    if len({bool(switch) for switch in auto_mode_switches(facts)}) > 1:
        raise invalid(AUTO_MODE_TOGETHER)
    compute = facts.get("computeConfig", {})
    if not compute.get("enabled"):
        return
    if facts["accessConfig"]["authenticationMode"] == "CONFIG_MAP":
        raise invalid("EKS Auto Mode needs the authentication mode API_AND_CONFIG_MAP or API.")
    if unknown := set(compute.get("nodePools", [])) - {"general-purpose", "system"}:
        raise invalid(f"Invalid node pools: {sorted(unknown)}")
    if compute.get("nodePools") and not compute.get("nodeRoleArn"):
        raise invalid("When Compute Config nodePools is not empty, nodeRoleArn must be provided.")
    if role := compute.get("nodeRoleArn"):
        require_role(ctx, role, "ec2", f"The nodeRoleArn {role} does not exist or could not be assumed")


def check_key(ctx: Context, configs: list[Json]) -> None:
    for config in configs:
        if config.get("resources", ["secrets"]) != ["secrets"]:
            raise invalid("Invalid k8s resource and provider for encryption")
        key = config.get("provider", {}).get("keyArn", "")
        try:
            ctx.quiet.call("kms", "DescribeKey", KeyId=key)
        except AwsError:
            raise invalid(f"The KMS key {key} in the encryptionConfig was not found") from None


def check_settings(ctx: Context, facts: Json) -> None:
    check_endpoint(facts["resourcesVpcConfig"])
    check_remote_networks(ctx, facts)
    _check_auto_mode(ctx, facts)
    if facts["upgradePolicy"]["supportType"] == "STANDARD" and minor(facts["version"]) < OLDEST_STANDARD:
        raise invalid(f"Version {facts['version']} is in extended support, so supportType must be EXTENDED")
