"""The bytes of the files that a stack needs in S3."""

from __future__ import annotations

from collections.abc import Iterator

from kubewright.blueprint.artifacts import Artifact, artifacts_of
from kubewright.blueprint.graph import Stack
from kubewright.render.cloudformation import pretty, template


def contents(stack: Stack) -> Iterator[tuple[Artifact, bytes]]:
    for artifact in artifacts_of(stack):
        content = artifact.content
        yield artifact, pretty(template(content)).encode() if isinstance(content, Stack) else content
