"""Files that must be in S3 before a stack that names them is deployed."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from kubewright.blueprint.graph import Stack
from kubewright.blueprint.partitions import partition_named
from kubewright.blueprint.values import Text, symbols


@dataclass(frozen=True)
class Artifact(Text):
    """A file's key or URL, as a template has it. The key holds a digest, so its content never changes."""

    bucket: str
    key: str
    content: bytes | Stack = field(compare=False, repr=False)


def key_for(content: bytes, suffix: str) -> str:
    return f"kubewright/{hashlib.sha256(content).hexdigest()[:32]}{suffix}"


def url_of(bucket: str, key: str, region: str, partition: str) -> str:
    # With the bucket in the path, as a name with dots in it would not match S3's certificate.
    return f"https://s3.{region}.{partition_named(partition).dns_suffix}/{bucket}/{key}"


def artifacts_of(stack: Stack) -> Iterator[Artifact]:
    """Each once, and after those that it names itself."""
    for artifact in {s.key: s for s in symbols(stack.values()) if isinstance(s, Artifact)}.values():
        if isinstance(artifact.content, Stack):
            yield from artifacts_of(artifact.content)
        yield artifact
