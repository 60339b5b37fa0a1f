"""User data for Ubuntu and self-managed Amazon Linux 2, whose images join by `/etc/eks/bootstrap.sh`.

The paths and variable names are eksctl's, since users' own bootstrap commands source them.
"""

from __future__ import annotations

import json
import shlex
from importlib.resources import files

from kubewright.blueprint.nodes.group import Group
from kubewright.blueprint.nodes.user_data.notation import Piece, as_yaml
from kubewright.blueprint.values import ClusterFact, text
from kubewright.config.nodes import NodeGroup

_SCRIPTS = "/var/lib/cloud/scripts/eksctl"


def cloud_config(group: Group) -> Piece:
    spec = group.spec
    extra = spec.kubelet_extra_config if isinstance(spec, NodeGroup) else {}
    commands = [["/bin/bash", "-c", command] for command in spec.pre_bootstrap_commands]
    written = [
        _file("/etc/eksctl/kubelet-extra.json", json.dumps(dict(extra), sort_keys=True), "0644"),
        _file("/etc/eksctl/kubelet.env", _environment(group), "0644"),
        _file(f"{_SCRIPTS}/bootstrap.helper.sh", _script("variables.sh"), "0755"),
    ]
    if spec.override_bootstrap_command:
        commands.append(["/bin/bash", "-c", spec.override_bootstrap_command])
    else:
        path = f"{_SCRIPTS}/bootstrap.{'al2' if group.family == 'AmazonLinux2' else 'ubuntu'}.sh"
        written.append(_file(path, _script("join.sh"), "0755"))
        commands.append([path])
    return text("#cloud-config\n", as_yaml({"runcmd": commands, "write_files": written}))


def _environment(group: Group) -> Piece:
    values: dict[str, Piece] = {
        "CLUSTER_NAME": group.cluster,
        "API_SERVER_URL": ClusterFact("endpoint"),
        "B64_CLUSTER_CA": ClusterFact("certificate_authority"),
        "CLUSTER_DNS": group.cluster_dns,
        "NODE_LABELS": group.label_list,
        "NODE_TAINTS": group.taint_list,
    }
    if group.config.outpost:
        values |= {"CLUSTER_ID": ClusterFact("id"), "ENABLE_LOCAL_OUTPOST": "true"}
    if group.spec.max_pods_per_node:
        values["MAX_PODS"] = str(group.spec.max_pods_per_node)
    if group.family == "AmazonLinux2":
        values["CONTAINER_RUNTIME"] = group.container_runtime
    return text(
        *(text(f"{name}=", shlex.quote(v) if isinstance(v, str) else v, "\n") for name, v in values.items())
    )


def _file(path: str, content: Piece, permissions: str) -> dict[str, Piece]:
    return {"path": path, "content": content, "owner": "root:root", "permissions": permissions}


def _script(name: str) -> str:
    return files("kubewright.blueprint.nodes.user_data").joinpath(name).read_text(encoding="utf-8")
