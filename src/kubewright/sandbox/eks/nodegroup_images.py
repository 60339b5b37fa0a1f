"""The image that EKS picks for a managed node group."""

from __future__ import annotations

import re
from dataclasses import dataclass

from kubewright.sandbox.core import AwsError, Context
from kubewright.sandbox.eks.state import invalid
from kubewright.sandbox.eks.versions import minor


@dataclass(frozen=True)
class Release:
    name: str
    image: str


def architecture(ami_type: str) -> str:
    return "arm64" if "ARM_64" in ami_type else "x86_64"


def _parameters(ami_type: str, version: str) -> tuple[str, str]:
    """The folder of public SSM parameters for a type of image, and the one that names its release."""
    words = ami_type.lower().split("_")
    if words[0] == "windows":
        edition = f"Windows_Server-{words[2]}-English-{words[1].title()}"
        return f"/aws/service/ami-windows-latest/{edition}-EKS_Optimized-{version}", "release_version"
    if words[0] == "bottlerocket":
        variant = "".join(f"-{word}" for word in words if word in ("nvidia", "fips"))
        return (
            f"/aws/service/bottlerocket/aws-k8s-{version}{variant}/{architecture(ami_type)}/latest",
            "image_version",
        )
    if words[0] == "al2023":
        family = f"amazon-linux-2023/{architecture(ami_type)}/{words[-1]}"
    else:
        family = "amazon-linux-2" + {"AL2_x86_64_GPU": "-gpu", "AL2_ARM_64": "-arm64"}.get(ami_type, "")
    return f"/aws/service/eks/optimized-ami/{version}/{family}/recommended", "release_version"


def release_of(ctx: Context, ami_type: str, version: str, asked: str = "") -> Release:
    """The newest release, or any well-formed one that is asked for. The image is always the newest."""
    if ami_type.startswith("AL2_") and minor(version) >= 33:
        raise invalid(f"AMI Type {ami_type} is only supported for kubernetes versions 1.32 or earlier")
    folder, release_key = _parameters(ami_type, version)

    def read(key: str) -> str:
        try:
            return str(ctx.quiet.call("ssm", "GetParameter", Name=f"{folder}/{key}")["Parameter"]["Value"])
        except AwsError:
            raise invalid(f"AMI Type {ami_type} is not supported for kubernetes version {version}") from None

    form = r"\d+\.\d+\.\d+-\w+" if release_key == "image_version" else rf"{re.escape(version)}[.-][\d.-]+"
    if asked and not re.fullmatch(form, asked):
        raise invalid(f"Requested release version {asked} is not valid for kubernetes version {version}.")
    return Release(asked or read(release_key), read("image_id"))
