"""`depends_on`, for the order that no reference gives."""

from __future__ import annotations

from collections import defaultdict

from kubewright.blueprint.values import Value, symbols
from kubewright.render.terraform.module import Declared, Module

_GRANTS = (
    "aws_iam_role_policy",
    "aws_iam_role_policy_attachment",
    "aws_iam_role_policy_attachments_exclusive",
)
_USERS_OF_ROLES = (
    "aws_eks_addon",
    "aws_eks_capability",
    "aws_eks_cluster",
    "aws_eks_fargate_profile",
    "aws_eks_node_group",
    "aws_iam_instance_profile",
)
# All that runs in the cluster needs these, so they stand once, on the control plane, and not on each group.
_BEFORE_THE_CLUSTER = (
    "aws_route",
    "aws_route_table_association",
    "aws_vpc_endpoint",
    "aws_cloudwatch_log_group",
)
_ALWAYS_REFERRED_TO = ("aws_vpc", "aws_eks_cluster")
# What an item's `after` is about: of a stack's resources, the one whose type comes last here.
_PURPOSES = (
    "aws_eks_access_policy_association",
    "aws_eks_access_entry",
    "aws_eks_addon",
    "aws_eks_capability",
    "aws_eks_fargate_profile",
    "aws_eks_node_group",
    "aws_autoscaling_group",
)


def add(module: Module) -> None:
    _within_stacks(module)
    _after_permissions(module)
    _between_items(module)
    module.of("aws_eks_cluster")[0].after += module.of(*_BEFORE_THE_CLUSTER)
    stated = {resource: dict.fromkeys(resource.after) for resource in module.resources}
    for resource, earlier in stated.items():
        implied = {further for each in earlier for further in stated[each]} | _referred_to(module, resource)
        resource.after = [each for each in earlier if each not in implied and each is not resource]


def _referred_to(module: Module, resource: Declared) -> set[Declared]:
    values: Value = [resource.arguments, [block.values() for block in resource.blocks]]
    return {target for symbol in symbols(values) if (target := module.target(symbol))}


def _within_stacks(module: Module) -> None:
    # Rules wait for one another only because of what CloudFormation does to a group's default rule.
    for resource in module.resources:
        source = resource.source
        if not resource.type.endswith("_rule"):
            found = (module.by_pointer.get((source.item.key, id)) for id in source.depends_on)
            resource.after += [each for each in found if each and each.type not in _ALWAYS_REFERRED_TO]


def _after_permissions(module: Module) -> None:
    """A role must keep its policies until what uses it is gone, or EKS cannot clean up."""
    grants: dict[Declared | None, list[Declared]] = defaultdict(list)
    for grant in module.of(*_GRANTS):
        grants[module.target(grant.arguments.get("role") or grant.arguments["role_name"])].append(grant)
    for user in module.of(*_USERS_OF_ROLES):
        roles = sorted(_referred_to(module, user), key=lambda role: role.address)
        user.after += [grant for role in roles for grant in grants[role]]


def _between_items(module: Module) -> None:
    ranked = sorted(module.of(*_PURPOSES), key=lambda resource: _PURPOSES.index(resource.type))
    purposes = {resource.source.item.key: resource for resource in ranked}
    purposes.pop(module.blueprint.cluster_stack, None)
    for resource in purposes.values():
        resource.after += [purposes[key] for key in resource.source.item.after if key in purposes]
