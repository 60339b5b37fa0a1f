"""What EKS runs in or for the cluster: add-ons, pod identities, Fargate profiles and capabilities."""

from __future__ import annotations

from kubewright.render.terraform.hcl import Block, nested
from kubewright.render.terraform.module import Module, Source
from kubewright.render.terraform.properties import Properties

_ADDON = "aws_eks_addon"
_NEED_NODES = ("coredns", "metrics-server")


def _addon(source: Source) -> None:
    p = source.properties
    name, conflicts = p.take("AddonName"), p.take("ResolveConflicts")
    arguments = {
        **source.cluster(),
        "addon_name": name,
        **p.arguments("AddonVersion", "ServiceAccountRoleArn", "ConfigurationValues"),
        # At creation, EKS treats PRESERVE as NONE, and the provider takes only the latter.
        "resolve_conflicts_on_create": "NONE" if conflicts == "PRESERVE" else conflicts,
        "resolve_conflicts_on_update": conflicts,
    }
    identities = [
        nested("pod_identity_association", each.arguments("ServiceAccount", "RoleArn"))
        for each in p.children("PodIdentityAssociations")
    ]
    blocks = [p.block("NamespaceConfig", "Namespace"), *identities]
    source.declare(
        _ADDON, arguments, *blocks, import_id=f"{source.module.blueprint.name}:{name}", tagged=True
    )


def warn_of_no_nodes(module: Module) -> None:
    """`apply` does not wait for an add-on that has nowhere to run. The provider does, until it gives up."""
    if module.live or module.of("aws_eks_node_group", "aws_autoscaling_group", "aws_eks_fargate_profile"):
        return
    if any(block.arguments.get("node_pools") for block in module.of("aws_eks_cluster")[0].blocks):
        return
    names = [str(addon.arguments["addon_name"]) for addon in module.of(_ADDON)]
    if waiting := [name for name in names if name in _NEED_NODES]:
        module.notes.append(
            f"The module has no nodes to run {' and '.join(waiting)} on, and Terraform fails if an add-on is not "
            "healthy in 20 minutes. Add a node group, or join nodes while it waits."
        )


def _pod_identity(source: Source) -> None:
    p = source.properties
    namespace, account = p.take("Namespace"), p.take("ServiceAccount")
    arguments = {
        **source.cluster(),
        "namespace": namespace,
        "service_account": account,
        **p.arguments("RoleArn", "TargetRoleArn", "DisableSessionTags"),
    }
    found = source.live and source.live.deployed.pod_identities.get((namespace, account))
    id = f"{source.module.blueprint.name},{found['associationId']}" if found else ""
    source.declare("aws_eks_pod_identity_association", arguments, import_id=id, tagged=True)


def _fargate_profile(source: Source) -> None:
    p = source.properties
    name = p.take("FargateProfileName")
    arguments = {
        **source.cluster(),
        "fargate_profile_name": name,
        **p.arguments("PodExecutionRoleArn", subnet_ids="Subnets"),
    }
    selectors = [
        nested("selector", {**each.arguments("Namespace"), "labels": each.pairs("Labels") or None})
        for each in p.children("Selectors")
    ]
    id = f"{source.module.blueprint.name}:{name}"
    source.declare("aws_eks_fargate_profile", arguments, *selectors, import_id=id, tagged=True)


def _capability(source: Source) -> None:
    p = source.properties
    arguments = source.cluster() | p.arguments("CapabilityName", "Type", "RoleArn", "DeletePropagationPolicy")
    settings = nested("configuration", {}, _argo_cd(p.child("Configuration").child("ArgoCd")))
    id = f"{source.module.blueprint.name},{arguments['capability_name']}"
    source.declare("aws_eks_capability", arguments, settings, import_id=id, tagged=True)


def _argo_cd(p: Properties) -> Block | None:
    mappings = [
        nested(
            "rbac_role_mapping",
            each.arguments("Role"),
            *(nested("identity", holder.arguments("Id", "Type")) for holder in each.children("Identities")),
        )
        for each in p.children("RbacRoleMappings")
    ]
    sign_in, network = p.block("AwsIdc", "IdcInstanceArn", "IdcRegion"), p.block("NetworkAccess", "VpceIds")
    return nested("argo_cd", p.arguments("Namespace"), sign_in, network, *mappings)


TYPES = {
    "AWS::EKS::Addon": _addon,
    "AWS::EKS::PodIdentityAssociation": _pod_identity,
    "AWS::EKS::FargateProfile": _fargate_profile,
    "AWS::EKS::Capability": _capability,
}
