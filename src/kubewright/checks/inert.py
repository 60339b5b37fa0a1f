"""Fields that eksctl reads and does nothing with. We build the same cluster, and say so."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from kubewright.checks.node_groups import allows_ssh
from kubewright.checks.subject import Subject
from kubewright.checks.subnets import makes_vpc
from kubewright.config.problems import join
from kubewright.errors import Finding

Idle = tuple[str, Iterable[str], str]
"""A section, those of its fields that do nothing there, and why."""

_OUTPUT = "It is output, not input."
_NEW_ROLE = "It shapes a new role, and {} names one that exists."
_ASSOCIATION_ROLE = ("roleName", "permissionsBoundaryARN")
_IN_LAUNCH_TEMPLATE = (
    "additionalVolumes", "bottlerocket", "capacityReservation", "ebsOptimized", "enableDetailedMonitoring",
    "ssh.publicKey", "ssh.publicKeyName", "ssh.publicKeyPath", "volumeEncrypted", "volumeIOPS",
    "volumeKmsKeyID", "volumeName", "volumeThroughput", "volumeType",
)  # fmt: skip


def check(subject: Subject) -> Iterator[Finding]:
    for concern in (_cluster, _roles, _addons, _node_groups):
        for parent, keys, why in concern(subject):
            for path in filter(subject.has, (join(parent, key) for key in keys)):
                yield subject.warning("no-effect", path, "has no effect.", why)
    for each in subject.stated:
        if each.key == "enableSsm":
            yield subject.warning(
                "no-effect", each.path, "has no effect.", "The Systems Manager agent is always on."
            )


def _cluster(subject: Subject) -> Iterator[Idle]:
    config = subject.config
    yield "metadata", ["annotations"], "It is only a note for your own tools."
    yield "kubernetesNetworkConfig", ["serviceIPv6CIDR"], "EKS assigns that range itself."
    yield "karpenter", ["createServiceAccount"], "The service account is made either way."
    for index in range(len(config.fargate_profiles)):
        yield f"fargateProfiles[{index}]", ["status"], _OUTPUT
    for index, mapping in enumerate(config.iam_identity_mappings):
        if not mapping.arn:
            yield f"iamIdentityMappings[{index}]", ["noDuplicateARNs"], "The entry has no ARN."
    if subject.is_new and not makes_vpc(subject):
        yield (
            "",
            ["availabilityZones", "vpc.autoAllocateIPv6", "vpc.nat"],
            "An existing VPC is left as it is.",
        )
    if not config.private_cluster.enabled:
        yield (
            "privateCluster",
            ["additionalEndpointServices", "skipEndpointCreation"],
            "privateCluster.enabled is off.",
        )
    if not config.addons:
        yield (
            "addonsConfig",
            ["autoApplyPodIdentityAssociations"],
            "It acts on the add-ons that the file lists.",
        )


def _roles(subject: Subject) -> Iterator[Idle]:
    config, iam = subject.config, subject.config.iam
    if iam.service_role_arn:
        yield "iam", ["serviceRolePermissionsBoundary"], _NEW_ROLE.format("serviceRoleARN")
    if not config.fargate_profiles and not subject.deployed.fargate_profiles:
        keys = ["fargatePodExecutionRoleARN", "fargatePodExecutionRolePermissionsBoundary"]
        yield "iam", keys, "The cluster has no Fargate profile."
    elif iam.fargate_pod_execution_role_arn:
        yield (
            "iam",
            ["fargatePodExecutionRolePermissionsBoundary"],
            _NEW_ROLE.format("fargatePodExecutionRoleARN"),
        )
    if config.remote_network_config and config.remote_network_config.iam.role_arn:
        yield "remoteNetworkConfig.iam", ["provider", "caBundleCert"], _NEW_ROLE.format("roleARN")
    policies = ["attachPolicy", "attachPolicyARNs", "permissionsBoundary"]
    for index, account in enumerate(iam.service_accounts):
        path = f"iam.serviceAccounts[{index}]"
        yield path, ["status"], _OUTPUT
        if account.attach_role_arn:
            keys = [*policies, "roleName", "subjectPattern", "tags", "wellKnownPolicies"]
            yield path, keys, _NEW_ROLE.format("attachRoleARN")
        if account.role_only:
            yield f"{path}.metadata", ["annotations", "labels"], "With roleOnly, no service account is made."
    for index, association in enumerate(iam.pod_identity_associations):
        if association.role_arn:
            yield f"iam.podIdentityAssociations[{index}]", _ASSOCIATION_ROLE, _NEW_ROLE.format("roleARN")
    for index, capability in enumerate(config.capabilities):
        if capability.role_arn:
            yield f"capabilities[{index}]", policies, _NEW_ROLE.format("roleArn")


def _addons(subject: Subject) -> Iterator[Idle]:
    for index, addon in enumerate(subject.config.addons):
        path = f"addons[{index}]"
        yield (
            path,
            ["owners", "publishers", "types"],
            "It can only hide the add-on's versions from the search.",
        )
        if addon.pod_identity_associations or addon.service_account_role_arn or not subject.oidc:
            yield (
                path,
                ["permissionsBoundary"],
                "It bounds a role that is made through OIDC, and there is none.",
            )
        for number, association in enumerate(addon.pod_identity_associations or ()):
            here = f"{path}.podIdentityAssociations[{number}]"
            keys = ["createServiceAccount", "disableSessionTags", "policy", "targetRoleARN"]
            yield here, keys, "EKS does not take it for an add-on. Use iam.podIdentityAssociations."
            if association.role_arn:
                yield here, [*_ASSOCIATION_ROLE, "tags"], _NEW_ROLE.format("roleARN")


def _node_groups(subject: Subject) -> Iterator[Idle]:
    for path, group in subject.groups:
        yield path, ["placement.spreadLevel"], "It applies to a control plane on an Outpost only."
        if path.startswith("nodeGroups"):
            yield path, ["updateConfig"], "It applies to managed node groups only."
        if subject.has(f"{path}.launchTemplate"):
            yield path, _IN_LAUNCH_TEMPLATE, "Put the setting in the launch template."
        elif not allows_ssh(group):
            keys = ["publicKey", "publicKeyName", "publicKeyPath", "sourceSecurityGroupIds"]
            yield f"{path}.ssh", keys, "ssh.allow is off."
        elif group.security_groups.with_local is False and path.startswith("nodeGroups"):
            yield (
                path,
                ["ssh.sourceSecurityGroupIds"],
                "With securityGroups.withLocal off, no port is opened.",
            )
        if getattr(group, "container_runtime", None) == "containerd":
            yield path, ["containerRuntime"], "Every node runs containerd."
