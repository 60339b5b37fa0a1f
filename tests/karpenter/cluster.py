"""A sandbox cluster as its user sees it."""

from copy import deepcopy

import kubewright
from kubewright.clients.aws import Aws
from kubewright.clients.kubernetes import Kubernetes
from kubewright.config import ClusterConfig
from kubewright.snapshot.kinds import API_VERSIONS
from tests.support.eks import eventually

BARE = {
    "metadata": {"name": "demo", "region": "us-west-2", "version": "1.34"},
    "managedNodeGroups": [{"name": "system", "instanceType": "t3.medium", "desiredCapacity": 2}],
}


def pool(name, **spec):
    """A pool whose nodes carry the label pool=NAME."""
    template = {"metadata": {"labels": {"pool": name}}, "spec": spec.pop("node", {})}
    return {"name": name, "spec": {"limits": {"cpu": 10}, "template": template, **spec}}


def actions(plan):
    return {step.title: step.action for step in plan.changes}


class Cluster:
    def __init__(self, sandbox, data=BARE):
        self.sandbox, self.data, self.name = sandbox, data, data["metadata"]["name"]
        self._api = self.applied = None

    @property
    def api(self):
        if self._api is None:
            described = self.sandbox.client("eks").describe_cluster(name=self.name)["cluster"]
            self._api = Kubernetes(Aws(self.sandbox.region), described)
        return self._api

    def config(self, karpenter=None, **fields):
        return ClusterConfig.from_data(deepcopy({**self.data, "karpenter": karpenter, **fields}))

    def try_apply(self, config, **options):
        self.applied = None
        kubewright.apply(config, **options)
        self.applied = config

    def apply(self, config, **options):
        """Applies the file, after which there must be nothing left to do."""
        self.try_apply(config, **options)
        assert actions(kubewright.plan(config)) == {}

    def get(self, kind, name, namespace=None):
        return self.api.get(API_VERSIONS[kind], kind, name, namespace)

    def names(self, kind):
        return [each["metadata"]["name"] for each in self.api.list(API_VERSIONS[kind], kind)]

    def controller(self, namespace="karpenter"):
        return self.get("Deployment", "karpenter", namespace)["spec"]["template"]["spec"]["containers"][0]

    def nodes(self):
        """The running instances that Karpenter started."""
        filters = [
            {"Name": "tag-key", "Values": ["karpenter.sh/nodepool"]},
            {"Name": "instance-state-name", "Values": ["running"]},
        ]
        found = self.sandbox.client("ec2").describe_instances(Filters=filters)["Reservations"]
        return {each["InstanceId"]: each for group in found for each in group["Instances"]}

    def run_pod(self, **selector):
        """Starts a pod that no node suits, and waits until Karpenter has found it a home."""
        spec = {"nodeSelector": selector, "containers": [{"name": "app", "image": "app"}]}
        metadata = {"generateName": "app-", "namespace": "default"}
        name = self.api.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})[
            "metadata"
        ]["name"]
        eventually(lambda: self.api.get("v1", "Pod", name, "default")["spec"].get("nodeName"))

    def tagged(self):
        """Ids of what carries the discovery tag."""
        ec2, filters = self.sandbox.client("ec2"), [{"Name": "tag-key", "Values": ["karpenter.sh/discovery"]}]
        subnets = {each["SubnetId"] for each in ec2.describe_subnets(Filters=filters)["Subnets"]}
        return subnets | {
            each["GroupId"] for each in ec2.describe_security_groups(Filters=filters)["SecurityGroups"]
        }
