"""Fields that eksctl reads and does nothing with. We build the same cluster, and say so."""

from __future__ import annotations

from collections.abc import Iterator

from kubewright.checks.subject import Subject
from kubewright.errors import Finding

_OUTPUT = "It is output, not input."
# By a field's path without indexes, or that of a section above it: why it does nothing.
_INERT = {
    "metadata.annotations": "It is only a note for your own tools.",
    "kubernetesNetworkConfig.serviceIPv6CIDR": "EKS assigns that range itself.",
    "iam.serviceAccounts.status": _OUTPUT,
    "fargateProfiles.status": _OUTPUT,
    "managedNodeGroups.ssh.enableSsm": "The Systems Manager agent is always on.",
    "nodeGroups.ssh.enableSsm": "The Systems Manager agent is always on.",
}


def check(subject: Subject) -> Iterator[Finding]:
    for each in subject.stated:
        pattern, path = each.pattern, each.path
        while pattern and pattern not in _INERT:
            pattern, path = pattern.rpartition(".")[0], path.rpartition(".")[0]
        if pattern and each.value != {}:
            yield subject.warning("no-effect", path, "has no effect.", _INERT[pattern])
