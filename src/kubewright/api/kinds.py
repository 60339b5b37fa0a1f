"""The two kinds of cluster file. Nothing of kops is loaded until a file is of that kind."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, TypeAlias

from kubewright.config import ClusterConfig
from kubewright.config.source import Root
from kubewright.errors import InvalidConfig, KubewrightError

if TYPE_CHECKING:
    from kubewright.kops import KopsCluster

Cluster: TypeAlias = "ClusterConfig | KopsCluster"


class Kinds(Mapping[str, type[Root]]):
    def __getitem__(self, kind: str) -> type[Root]:
        if kind == "KopsCluster":
            from kubewright.kops import KopsCluster

            return KopsCluster
        return {"ClusterConfig": ClusterConfig}[kind]

    def __iter__(self) -> Iterator[str]:
        return iter(("ClusterConfig", "KopsCluster"))

    def __len__(self) -> int:
        return 2


def eks_only(config: Cluster, what: str, instead: str = "Use export kops.") -> ClusterConfig:
    if isinstance(config, ClusterConfig):
        return config
    message = f"{what} is for EKS clusters, and {config.metadata.name} is a kops cluster."
    raise InvalidConfig([config.finding("wrong-kind", "kind", message, instead)])


def refuse_flags(config: Cluster, flags: Mapping[str, object]) -> None:
    """`flags` are those of the other kind of cluster, each with what it was given."""
    if given := [flag for flag, value in flags.items() if value]:
        kind = "an EKS" if isinstance(config, ClusterConfig) else "a kops"
        raise KubewrightError(
            f"{' and '.join(given)} cannot be used with {config.metadata.name}, which is {kind} cluster. Drop it."
        )
