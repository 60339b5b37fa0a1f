"""What EKS refuses in a managed node group's settings."""

from __future__ import annotations

import base64
import re

from kubewright.sandbox.core import AwsError, Context, Json
from kubewright.sandbox.eks.nodegroup_images import architecture
from kubewright.sandbox.eks.state import invalid

_NAME = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"


def check_settings(facts: Json) -> None:
    low, wanted, high = (facts["scalingConfig"][key] for key in ("minSize", "desiredSize", "maxSize"))
    if low > wanted:
        raise invalid(f"Minimum capacity {low} can't be greater than desired size {wanted}")
    if wanted > high:
        raise invalid(f"desired capacity {wanted} can't be greater than max size {high}")
    if {"maxUnavailable", "maxUnavailablePercentage"} <= facts["updateConfig"].keys():
        raise invalid("Specify only one of maxUnavailable and maxUnavailablePercentage")
    for key, value in facts["labels"].items():
        if key.startswith(("kubernetes.io/", "k8s.io/", "eks.amazonaws.com/")):
            raise invalid(f"Label cannot start with reserved prefixes such as kubernetes.io/: {key}")
        if not re.fullmatch(rf"([a-z0-9.-]+/)?{_NAME}", key) or not re.fullmatch(f"({_NAME})?", value):
            raise invalid(f"The label {key}={value} is not a valid Kubernetes label")
    if not all(taint.get("key") and taint.get("effect") for taint in facts.get("taints", [])):
        raise invalid("A taint needs a key and an effect")


def read_template(ctx: Context, asked: Json) -> tuple[Json, Json]:
    """A launch template as EKS reports it, with its version as a number, and that version's data."""
    if ("id" in asked) == ("name" in asked):
        raise invalid("Either provide launch template ID or launch template name in the request.")
    try:
        version = ctx.quiet.call(
            "ec2",
            "DescribeLaunchTemplateVersions",
            LaunchTemplateId=asked.get("id"),
            LaunchTemplateName=asked.get("name"),
            Versions=[asked.get("version", "$Default")],
        )["LaunchTemplateVersions"][0]
    except (AwsError, IndexError):
        raise invalid(f"Launch template could not be found: {asked}") from None
    data = version["LaunchTemplateData"]
    if data.get("IamInstanceProfile"):
        raise invalid("You cannot specify an IAM instance profile in the launch template of a node group")
    if any(interface.get("SubnetId") for interface in data.get("NetworkInterfaces", [])):
        raise invalid("You cannot specify a subnet in the launch template of a node group")
    named = {"id": version["LaunchTemplateId"], "name": version["LaunchTemplateName"]}
    return {**named, "version": str(version["VersionNumber"])}, data


def check_template(params: Json, data: Json) -> None:
    if "diskSize" in params or "remoteAccess" in params:
        raise invalid("Disk size and remote access must be specified within the launch template.")
    if params.get("instanceTypes") and data.get("InstanceType"):
        raise invalid("Cannot specify instance types in launch template and API request at the same time")
    if data.get("ImageId") and params.get("amiType", "CUSTOM") != "CUSTOM":
        raise invalid(
            "You cannot specify an AMI Type other than CUSTOM, when the launch template has an image id."
        )
    if data.get("ImageId") and ("version" in params or "releaseVersion" in params):
        raise invalid(
            "You cannot specify a version or releaseVersion when your launch template has an image id."
        )


def user_data_problem(ami_type: str, data: Json) -> str:
    """EKS merges its own user data with the template's, which on Amazon Linux must therefore be MIME."""
    text = base64.b64decode(data.get("UserData", ""))
    if ami_type.startswith("AL2") and text.strip() and b"multipart/" not in text:
        return "User data was not in the MIME multipart format."
    return ""


def check_instance_types(ctx: Context, names: list[str], ami_type: str) -> None:
    try:
        types = ctx.quiet.call("ec2", "DescribeInstanceTypes", InstanceTypes=names)["InstanceTypes"]
    except AwsError:
        types = []
    known = {kind["InstanceType"]: kind["ProcessorInfo"]["SupportedArchitectures"] for kind in types}
    for name in names:
        if name not in known:
            raise invalid(f"The following supplied instance types do not exist: [{name}]")
        if ami_type != "CUSTOM" and architecture(ami_type) not in known[name]:
            raise invalid(f"[{name}] is not a valid instance type for requested amiType {ami_type}")
