"""Karpenter's objects as typed values, their export, and the migration of old ones."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import yaml
from lightkube.models.admissionregistration_v1 import (
    MutatingWebhookConfiguration,
    ValidatingWebhookConfiguration,
)
from lightkube.models.apiextensions_v1 import CustomResourceDefinition
from lightkube.models.apps_v1 import Deployment
from lightkube.models.core_v1 import ConfigMap, Namespace, Secret, Service, ServiceAccount
from lightkube.models.policy_v1 import PodDisruptionBudget
from lightkube.models.rbac_v1 import ClusterRole, ClusterRoleBinding, Role, RoleBinding

from kubewright.blueprint.karpenter import controller, legacy, releases
from kubewright.blueprint.karpenter.options import Options, new
from kubewright.clients import karpenter_crds
from kubewright.convert import karpenter_migration
from kubewright.convert.karpenter_migration import Migration
from kubewright.convert.karpenter_templates import Defaults
from kubewright.errors import KubewrightError
from kubewright.render.kubernetes import by_file

_Model = TypeVar("_Model")


@dataclass
class Objects:
    """One installation, as lightkube's models. Change them in place, then call `files` or `to_dicts`."""

    crds: list[CustomResourceDefinition]
    namespace: Namespace
    service_account: ServiceAccount
    cluster_roles: list[ClusterRole]
    cluster_role_bindings: list[ClusterRoleBinding]
    roles: list[Role]
    role_bindings: list[RoleBinding]
    secrets: list[Secret]
    """This, the maps and the webhooks are empty from 1.0 on."""
    config_maps: list[ConfigMap]
    service: Service
    disruption_budget: PodDisruptionBudget
    deployment: Deployment
    mutating_webhooks: list[MutatingWebhookConfiguration]
    validating_webhooks: list[ValidatingWebhookConfiguration]

    def to_dicts(self) -> list[dict[str, Any]]:
        """Plain data, in an order in which it applies."""
        groups = (value if isinstance(value, list) else [value] for value in vars(self).values())
        return [each.to_dict() for group in groups for each in group]

    def files(self) -> dict[str, str]:
        """YAML by file name. The files apply in name order."""
        return by_file(self.to_dicts())


def objects(options: Options, *, crds: bool = True) -> Objects:
    """With `crds`, the release's own are fetched, from the cache or mirror if there is one."""
    old = options.version.removeprefix("v") in (releases.LEGACY, releases.LEGACY.rpartition(".")[0])
    version = releases.LEGACY if old else releases.find(options.version)
    if version is None:
        known = ", ".join((releases.LEGACY, *releases.VERSIONS))
        raise KubewrightError(f"Karpenter {options.version} is not supported. Use one of {known}.")
    if old and not options.cluster_endpoint:
        raise KubewrightError(f"Karpenter {version} needs the cluster's endpoint. Give it, as an https URL.")
    options = replace(options, version=version)
    bodies = [
        *(karpenter_crds.fetch(version) if crds else ()),
        new("v1", "Namespace", options.namespace),
        *(legacy if old else controller).objects(options),
    ]

    def of(model: type[_Model]) -> list[_Model]:
        return [model.from_dict(body) for body in bodies if body["kind"] == model.__name__]  # type: ignore[attr-defined]

    return Objects(
        of(CustomResourceDefinition),
        of(Namespace)[0],
        of(ServiceAccount)[0],
        of(ClusterRole),
        of(ClusterRoleBinding),
        of(Role),
        of(RoleBinding),
        of(Secret),
        of(ConfigMap),
        of(Service)[0],
        of(PodDisruptionBudget)[0],
        of(Deployment)[0],
        of(MutatingWebhookConfiguration),
        of(ValidatingWebhookConfiguration),
    )


def migrate(
    *sources: str | os.PathLike[str] | Mapping[str, Any],
    cluster_name: str | None = None,
    role: str | None = None,
    instance_profile: str | None = None,
    image: str | None = None,
    for_cluster_file: bool = False,
) -> Migration:
    """Turns Provisioners and AWSNodeTemplates into v1 objects. A source is an object, a file, or `-`."""
    if image and "@" not in image:
        raise KubewrightError(f"The image {image} is not an alias. Write one such as al2023@v20251103.")
    defaults = Defaults(cluster_name, role, instance_profile, image, for_cluster_file=for_cluster_file)
    documents = [each for source in sources for each in _documents(source)]
    try:
        return karpenter_migration.migrate(documents, defaults)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise KubewrightError(
            f"These are not objects that Karpenter would have accepted ({type(error).__name__}: {error}). "
            "Pass what `kubectl get provisioners,awsnodetemplates -o yaml` prints."
        ) from None


def _documents(source: str | os.PathLike[str] | Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    loaded: Iterable[Any] = [source]
    if not isinstance(source, Mapping):
        try:
            loaded = list(
                yaml.safe_load_all(sys.stdin.read() if source == "-" else Path(source).read_bytes())
            )
        except OSError as error:
            raise KubewrightError(f"Cannot read {source}: {error.strerror}. Check the path.") from None
        except yaml.YAMLError as error:
            mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "it is not text")
            place = f"{source}:{mark.line + 1}:{mark.column + 1}" if mark else source
            raise KubewrightError(f"{place}: this is not YAML: {problem}. Correct it.") from None
    for document in filter(None, loaded):
        if not isinstance(document, Mapping) or "kind" not in document:
            raise KubewrightError(f"{source} holds a document with no kind. Pass Kubernetes objects only.")
        yield from (document.get("items") or ()) if str(document["kind"]).endswith("List") else [document]
