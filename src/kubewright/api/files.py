"""Reads cluster files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping

from kubewright.config import ClusterConfig, reader
from kubewright.errors import KubewrightError

FilePath = str | os.PathLike[str]


def load(
    path: FilePath, *, variables: Mapping[str, str] | None = None, version: str | None = None
) -> ClusterConfig:
    """The one cluster in a file, or on standard input for `-`. `version` overrides its Kubernetes version."""
    return _at_version(reader.load(path, variables=variables), version)


def load_all(
    paths: Iterable[FilePath], *, variables: Mapping[str, str] | None = None, version: str | None = None
) -> list[ClusterConfig]:
    """Every cluster in these files and folders: a fleet."""
    found = reader.load_all(paths, variables=variables)
    return [_at_version(each, version) for each in found if isinstance(each, ClusterConfig)]


def _at_version(config: ClusterConfig, version: str | None) -> ClusterConfig:
    if version is None:
        return config
    if not re.fullmatch(r"1\.\d+|latest", version):
        raise KubewrightError(
            f"--version {version} is no Kubernetes version. Give one such as 1.34, or latest."
        )
    data = config.stated()
    return config.revised({**data, "metadata": {**data["metadata"], "version": version}})
