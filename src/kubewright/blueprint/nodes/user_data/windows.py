"""User data for Windows: a PowerShell script."""

from __future__ import annotations

import re

from kubewright.blueprint.nodes.group import Group
from kubewright.blueprint.nodes.user_data.notation import DYNAMIC_REFERENCE, Piece
from kubewright.blueprint.values import ClusterFact, text

_SCRIPT = r'[string]$EKSBootstrapScriptFile = "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1"'


def powershell(group: Group) -> Piece | None:
    spec = group.spec
    lines: list[Piece] = list(spec.pre_bootstrap_commands)
    if not group.managed:
        lines = [_SCRIPT, *lines, *_joining(group)]
        if any(isinstance(line, str) and DYNAMIC_REFERENCE in line for line in lines):
            raise group.error(
                "preBootstrapCommands" if spec.pre_bootstrap_commands else "overrideBootstrapCommand",
                f"holds {DYNAMIC_REFERENCE}, which CloudFormation would replace.",
                "Put that text together in PowerShell.",
            )
    if not lines:
        return None
    return text("<powershell>\n", *(text(line, "\n") for line in lines), "</powershell>")


def _joining(group: Group) -> list[Piece]:
    kubelet = {"node-labels": group.label_list, "register-with-taints": group.taint_list}
    if group.spec.max_pods_per_node:
        kubelet["max-pods"] = str(group.spec.max_pods_per_node)
    arguments: dict[str, Piece] = {
        "EKSClusterName": group.cluster,
        "APIServerEndpoint": ClusterFact("endpoint"),
        "Base64ClusterCA": ClusterFact("certificate_authority"),
        "ServiceCIDR": group.service_cidr,
        "DNSClusterIP": group.cluster_dns,
        "ContainerRuntime": group.container_runtime,
        "KubeletExtraArgs": " ".join(f"--{flag}={value}" for flag, value in kubelet.items()),
    }
    if override := group.spec.override_bootstrap_command:
        # The user's command finds these under the names that eksctl documents.
        table = ";".join(f" '{flag}' = {_quoted(value)}" for flag, value in kubelet.items())
        variables = [text(f"[string]${name} = ", _quoted(value)) for name, value in arguments.items()]
        return [*variables, f"$KubeletExtraArgsMap = @{{{table}}}", override]
    options = (text(f" -{name} ", _quoted(value)) for name, value in arguments.items())
    return [text("& $EKSBootstrapScriptFile", *options, " 3>&1 4>&1 5>&1 6>&1")]


def _quoted(value: Piece) -> Piece:
    # PowerShell takes curly quotes for straight ones.
    return text(
        "'", re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", value) if isinstance(value, str) else value, "'"
    )
