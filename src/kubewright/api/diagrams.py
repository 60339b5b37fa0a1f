"""The cluster as a picture."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Unpack

from kubewright.api.building import built
from kubewright.api.exports import Source
from kubewright.api.kinds import Cluster, eks_only
from kubewright.errors import Finding
from kubewright.render.diagram.mermaid import mermaid
from kubewright.render.diagram.picture import picture
from kubewright.render.diagram.svg import svg


@dataclass(frozen=True)
class Diagram:
    svg: str
    mermaid: str
    warnings: tuple[Finding, ...] = ()


def diagram(config: Cluster, **source: Unpack[Source]) -> Diagram:
    """The network, the control plane and what runs pods, as the file would have them."""
    found = built(eks_only(config, "diagram", "export kops shows its subnets and groups."), **source)
    shown = picture(found.blueprint, found.snapshot)
    return Diagram(svg(shown), mermaid(shown), found.warnings)
