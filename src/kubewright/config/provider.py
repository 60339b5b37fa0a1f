"""The Lambda functions behind the custom resource that can stand in for the control plane."""

from kubewright.config.model import (
    Model,
    StringMap,
    Strings,
    items,
    mapping,
    optional,
    section,
)


class ProviderVPC(Model):
    """Runs the functions inside a VPC."""

    subnet_ids: Strings = items("Their subnets.", "subnetIDs")
    security_group_ids: Strings = items("Their security groups.", "securityGroupIDs")


class ClusterResourceProvider(Model):
    """Create and change the control plane through a custom resource."""

    admin_role_arn: str | None = optional(
        "An existing role that the functions assume to call EKS.", "adminRoleARN"
    )
    artifact_bucket: str | None = optional(
        "An existing bucket for the functions' code, if not the top-level artifactBucket."
    )
    vpc: ProviderVPC = section(ProviderVPC, "Run the functions inside a VPC.")
    environment: StringMap = mapping("More environment variables for the functions.")
    proxy: str | None = optional("The URL of an HTTPS proxy for the functions.")
    layer_arn: str | None = optional("A Lambda layer to add.", "layerARN")
    query_interval_seconds: int | None = optional("How often to ask whether an operation is complete.", ge=1)
    total_timeout_seconds: int | None = optional("How long an operation may take.", ge=1)
