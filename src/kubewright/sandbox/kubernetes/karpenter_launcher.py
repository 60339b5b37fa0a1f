"""What Karpenter makes in AWS: instance profiles, launch templates and instances, with its tags."""

from __future__ import annotations

import base64
import hashlib
from contextlib import suppress
from typing import TYPE_CHECKING

from kubewright.sandbox.core import AwsError, Json
from kubewright.sandbox.kubernetes.machines import tags_of
from kubewright.sandbox.kubernetes.objects import labels_of, name_of

if TYPE_CHECKING:
    from kubewright.sandbox.eks.state import Cluster

NODE_CLASS_TAG = "karpenter.k8s.aws/ec2nodeclass"


class CannotLaunch(Exception):
    """The message goes into the NodeClaim's status."""


def _hash(*parts: str) -> int:
    return int.from_bytes(hashlib.sha256("/".join(parts).encode()).digest()[:8])


def _tag_list(tags: dict[str, str]) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def _selected(terms: list[Json], resources: list[Json], id_key: str) -> list[Json]:
    def matches(term: Json, resource: Json) -> bool:
        tags = tags_of(resource)
        tagged = all(key in tags and value in ("*", tags[key]) for key, value in term.get("tags", {}).items())
        named = term.get("id", resource[id_key]) == resource[id_key]
        return tagged and named and term.get("name") in (None, resource.get("GroupName"))

    return [resource for resource in resources if any(matches(term, resource) for term in terms)]


class Launcher:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._ctx = cluster, cluster.ctx
        self._launches = 0

    def _tags(self, node_class: Json) -> dict[str, str]:
        name = self._cluster.name
        marks = {f"kubernetes.io/cluster/{name}": "owned", "eks:eks-cluster-name": name}
        return {**node_class["spec"].get("tags", {}), **marks, NODE_CLASS_TAG: name_of(node_class)}

    def _own_profile(self, node_class: Json) -> str:
        return f"{self._cluster.name}_{_hash(self._ctx.region, node_class['metadata']['uid'])}"

    def profile(self, node_class: Json) -> str:
        """The class's instance profile, made or given its role if need be."""
        if "role" not in node_class["spec"]:
            return str(node_class["spec"].get("instanceProfile", ""))
        ctx, name, role = (
            self._ctx,
            self._own_profile(node_class),
            node_class["spec"]["role"].rpartition("/")[2],
        )
        if self._roles(name) is None:
            path = f"/karpenter/{ctx.region}/{self._cluster.name}/{node_class['metadata']['uid']}/"
            tags = _tag_list({**self._tags(node_class), "topology.kubernetes.io/region": ctx.region})
            ctx.call("iam", "CreateInstanceProfile", InstanceProfileName=name, Path=path, Tags=tags)
        if self._roles(name) != [role]:
            self._empty(name)
            ctx.call("iam", "AddRoleToInstanceProfile", InstanceProfileName=name, RoleName=role)
        return name

    def _roles(self, profile: str) -> list[str] | None:
        try:
            described = self._ctx.call("iam", "GetInstanceProfile", InstanceProfileName=profile)
        except AwsError:
            return None
        return [role["RoleName"] for role in described["InstanceProfile"]["Roles"]]

    def _empty(self, profile: str) -> None:
        for role in self._roles(profile) or []:
            self._ctx.call("iam", "RemoveRoleFromInstanceProfile", InstanceProfileName=profile, RoleName=role)

    def network(self, node_class: Json) -> tuple[list[Json], list[str]]:
        spec, filters = node_class["spec"], [{"Name": "vpc-id", "Values": [self._cluster.network["vpcId"]]}]
        subnets = self._ctx.call("ec2", "DescribeSubnets", Filters=filters)["Subnets"]
        groups = self._ctx.call("ec2", "DescribeSecurityGroups", Filters=filters)["SecurityGroups"]
        subnets = _selected(spec.get("subnetSelectorTerms", []), subnets, "SubnetId")
        groups = _selected(spec.get("securityGroupSelectorTerms", []), groups, "GroupId")
        if not subnets or not groups:
            raise CannotLaunch(f"The selectors match no {'security group' if subnets else 'subnet'}.")
        return subnets, [group["GroupId"] for group in groups]

    def _image(self, node_class: Json, arch: str) -> str:
        for term in node_class["spec"].get("amiSelectorTerms", []):
            if "id" in term:
                return str(term["id"])
        family = f"amazon-linux-2023/{'arm64' if arch == 'arm64' else 'x86_64'}/standard"
        name = f"/aws/service/eks/optimized-ami/{self._cluster.version}/{family}/recommended/image_id"
        return str(self._ctx.call("ssm", "GetParameter", Name=name)["Parameter"]["Value"])

    def launch(self, claim: Json, node_class: Json) -> str:
        """Returns the provider id."""
        labels, (subnets, groups) = labels_of(claim), self.network(node_class)
        taints = [f"{t['key']}={t.get('value', '')}:{t['effect']}" for t in claim["spec"].get("taints", [])]
        pairs = ",".join(f"{key}={value}" for key, value in labels.items())
        flags = f"- --node-labels={pairs}\n- --register-with-taints={','.join(taints)}\n"
        data = {
            "ImageId": self._image(node_class, labels["kubernetes.io/arch"]),
            "IamInstanceProfile": {"Name": self.profile(node_class)},
            "SecurityGroupIds": groups,
        }
        template = f"karpenter.k8s.aws/{_hash(self._cluster.name, name_of(node_class), str(data), flags)}"
        tags = self._tags(node_class)
        with suppress(AwsError):
            self._ctx.call(
                "ec2",
                "CreateLaunchTemplate",
                LaunchTemplateName=template,
                LaunchTemplateData={**data, "UserData": base64.b64encode(flags.encode()).decode()},
                TagSpecifications=[{"ResourceType": "launch-template", "Tags": _tag_list(tags)}],
            )
        tags |= {
            "karpenter.sh/nodepool": labels["karpenter.sh/nodepool"],
            "karpenter.sh/nodeclaim": name_of(claim),
        }
        self._launches += 1
        subnet = subnets[self._launches % len(subnets)]
        instance = self._ctx.call(
            "ec2",
            "RunInstances",
            **data,
            MinCount=1,
            MaxCount=1,
            LaunchTemplate={"LaunchTemplateName": template},
            InstanceType=labels["node.kubernetes.io/instance-type"],
            SubnetId=subnet["SubnetId"],
            TagSpecifications=[{"ResourceType": "instance", "Tags": _tag_list(tags)}],
        )["Instances"][0]
        return f"aws:///{subnet['AvailabilityZone']}/{instance['InstanceId']}"

    def clean_up(self, node_class: Json) -> None:
        marks = {"eks:eks-cluster-name": self._cluster.name, NODE_CLASS_TAG: name_of(node_class)}
        for template in self._ctx.call("ec2", "DescribeLaunchTemplates")["LaunchTemplates"]:
            if marks.items() <= tags_of(template).items():
                self._ctx.call("ec2", "DeleteLaunchTemplate", LaunchTemplateId=template["LaunchTemplateId"])
        profile = self._own_profile(node_class)
        if self._roles(profile) is not None:
            self._empty(profile)
            self._ctx.call("iam", "DeleteInstanceProfile", InstanceProfileName=profile)
