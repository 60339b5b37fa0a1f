"""A cluster file that a test edits and applies, again and again."""

from copy import deepcopy

import kubewright
from kubewright.config import ClusterConfig

NAME = "demo"


def edited(data, edits):
    """Each key is a path with `>` between its steps; in a list, a step is an entry's name. None removes."""
    data = deepcopy(data)
    for path, value in edits.items():
        *steps, last = path.split(">")
        holder = data
        for step, following in zip(steps, [*steps[1:], last], strict=True) if steps else ():
            if isinstance(holder, list):
                holder = next(entry for entry in holder if entry["name"] == step)
            else:
                holder = holder.setdefault(step, [] if step in _NAMED_LISTS and following else {})
        if isinstance(holder, list):
            holder[:] = [entry for entry in holder if entry["name"] != last]
            holder.extend([] if value is None else [{"name": last, **value}])
        elif value is None:
            del holder[last]
        else:
            holder[last] = value
    return data


_NAMED_LISTS = (
    "managedNodeGroups",
    "nodeGroups",
    "addons",
    "fargateProfiles",
    "identityProviders",
    "capabilities",
)


def shown(plan):
    """A plan as its reader takes it in: the action and title of each change."""
    return sorted(
        f"{step.action} {step.title.replace(f'eksctl-{plan.cluster}-', '')}" for step in plan.changes
    )


class ClusterFile:
    def __init__(self, sandbox, version="1.34", name=NAME, **fields):
        self.sandbox, self.name, self.eks = sandbox, name, sandbox.client("eks")
        metadata = {"name": name, "region": sandbox.region, "version": version}
        head = {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": metadata}
        self.data = {**head, "availabilityZones": [f"{sandbox.region}a", f"{sandbox.region}b"], **fields}

    @property
    def config(self):
        return ClusterConfig.from_data(self.data)

    def edit(self, edits):
        self.data = edited(self.data, edits)
        return self

    def plan(self, **choices):
        return kubewright.plan(self.config, **choices)

    def apply(self, **choices):
        """The plan that was carried out."""
        return kubewright.apply(self.config, **{"allow_delete": True, "allow_roll": True, **choices}).plan

    def created(self):
        self.apply()
        return self

    def cluster(self):
        return self.eks.describe_cluster(name=self.name)["cluster"]

    def groups(self):
        names = self.eks.list_nodegroups(clusterName=self.name)["nodegroups"]
        return {
            n: self.eks.describe_nodegroup(clusterName=self.name, nodegroupName=n)["nodegroup"] for n in names
        }

    def addon(self, name):
        return self.eks.describe_addon(clusterName=self.name, addonName=name)["addon"]

    def stacks(self):
        found = self.sandbox.client("cloudformation").describe_stacks()["Stacks"]
        return {stack["StackName"].removeprefix(f"eksctl-{self.name}-") for stack in found}

    def node_ends(self):
        return self.sandbox.control("node_ends", cluster=self.name)["nodes"]

    def kubernetes(self):
        from kubewright.clients.aws import Aws
        from kubewright.clients.kubernetes import Kubernetes

        return Kubernetes(Aws(self.sandbox.region), self.cluster())

    def writes(self):
        """Since the calls were last cleared, but for the record and the lease."""
        return [call for call in self.sandbox.calls(writes_only=True) if call["service"] != "ssm"]
