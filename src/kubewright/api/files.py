"""Reads cluster files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from typing import cast

from kubewright.api.kinds import Cluster, Kinds
from kubewright.config import ClusterConfig, reader
from kubewright.errors import KubewrightError

FilePath = str | os.PathLike[str]


def load(
    path: FilePath, *, variables: Mapping[str, str] | None = None, version: str | None = None
) -> Cluster:
    """The one cluster in a file, or on standard input for `-`. `version` overrides its Kubernetes version."""
    if not _is_terraform(path):
        return _at_version(cast(Cluster, reader.load_one(path, variables=variables, kinds=Kinds())), version)
    first, *others = load_all([path], variables=variables, version=version)
    if others:
        raise KubewrightError(
            f"{path} holds {len(others) + 1} clusters, and one is needed here. Use load_all."
        )
    return first


def load_all(
    paths: Iterable[FilePath], *, variables: Mapping[str, str] | None = None, version: str | None = None
) -> list[Cluster]:
    """Every cluster in these files and folders: a fleet."""
    paths = list(dict.fromkeys(paths))
    plain = [path for path in paths if not _is_terraform(path)]
    found = cast("list[Cluster]", reader.load_all(plain, variables=variables, kinds=Kinds()))
    for path in filter(_is_terraform, paths):
        from kubewright.kops import terraform

        found += terraform.load(os.fspath(path), variables or {})
    return [_at_version(each, version) for each in found]


def _is_terraform(path: FilePath) -> bool:
    return os.fspath(path).lower().endswith((".tf", ".tfvars"))


def _at_version(config: Cluster, version: str | None) -> Cluster:
    if version is None:
        return config
    # A kops cluster's version may have a patch, and its own checks judge it.
    if isinstance(config, ClusterConfig) and not re.fullmatch(r"1\.\d+|latest", version):
        raise KubewrightError(
            f"--version {version} is no Kubernetes version. Give one such as 1.34, or latest."
        )
    data = config.stated()
    return config.revised({**data, "metadata": {**data["metadata"], "version": version}})
