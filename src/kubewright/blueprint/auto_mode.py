"""EKS Auto Mode: the control plane's settings for it, and its nodes' role."""

from __future__ import annotations

from kubewright.blueprint.context import Context
from kubewright.blueprint.roles import add_role, trust_service
from kubewright.blueprint.values import Value

ROLE = "AutoModeNodeRole"
ROLE_OUTPUT = "AutoModeNodeRoleARN"
ROLE_STACK = "auto-mode-role"
NODE_POOLS = ("general-purpose", "system")
SERVICE_POLICIES = (
    "AmazonEKSComputePolicy",
    "AmazonEKSBlockStoragePolicy",
    "AmazonEKSLoadBalancingPolicy",
    "AmazonEKSNetworkingPolicy",
)


def compute_config(ctx: Context) -> Value:
    settings = ctx.config.auto_mode_config
    pools = sorted(NODE_POOLS if settings.node_pools is None else settings.node_pools)
    role = _node_role(ctx, needed=ctx.auto_mode and bool(pools) and not settings.node_role_arn)
    if not ctx.auto_mode:
        return None
    arn = settings.node_role_arn or (role if pools else None)
    return {"Enabled": True, "NodePools": pools or None, "NodeRoleArn": arn}


def _node_role(ctx: Context, *, needed: bool) -> Value:
    """It lies in the cluster's stack, or in its own if Auto Mode came later. Once made it stays,
    because node classes may name it."""
    inside = ctx.deployed_in_cluster_stack(ROLE) or (needed and ctx.deployed_cluster_stack is None)
    if inside:
        stack = ctx.cluster_stack
    elif needed or ctx.stack_name(ROLE_STACK) in ctx.snapshot.deployed.stacks:
        stack = ctx.stack(ROLE_STACK, "cluster", "IAM role for Auto Mode's nodes")
    else:
        return None
    policies = ["AmazonEC2ContainerRegistryPullOnly", "AmazonEKSWorkerNodeMinimalPolicy"]
    if ctx.partition.name == "aws":
        policies.append("AmazonElasticContainerRegistryPublicReadOnly")
    arn = add_role(
        ctx,
        stack,
        ROLE,
        trust=trust_service(ctx.partition.ec2_principal),
        managed=map(ctx.partition.policy, policies),
        boundary=ctx.config.auto_mode_config.permissions_boundary_arn,
    ).attr("Arn")
    output = stack.output(ROLE_OUTPUT, arn, exported=True, export_suffix="-NodeRoleArn")
    return arn if inside else output
