"""Add-ons' objects, and the end of deleted namespaces."""

from __future__ import annotations

from collections.abc import Iterator

from kubewright.sandbox.core import Json
from kubewright.sandbox.kubernetes.objects import Objects, is_ending, name_of, namespace_of, path_of

_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


class AddonInstaller:
    """Writes an add-on's objects when it comes, changes or goes, and leaves them alone in between."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._installed: dict[str, list[Json]] = {}

    def _live(self, body: Json) -> Json | None:
        return self._objects.get(body["kind"], name_of(body), namespace_of(body))

    def reconcile(self, addons: dict[str, list[Json]]) -> None:
        for name in self._installed.keys() - addons.keys():
            for live in filter(None, map(self._live, self._installed.pop(name))):
                self._objects.delete(live)
        for name, bodies in addons.items():
            for body in bodies if bodies != self._installed.get(name) else []:
                if not self._objects.get("Namespace", namespace_of(body)):
                    namespace = {"name": namespace_of(body)}
                    self._objects.create({"apiVersion": "v1", "kind": "Namespace", "metadata": namespace})
                if not self._objects.create(body):
                    self._objects.patch(body, body)
            self._installed[name] = bodies


def _collections(objects: Objects, namespace: str) -> Iterator[str]:
    for root in ("/api", "/apis"):
        for group in (objects.request("GET", root, accept=_DISCOVERY) or {}).get("items", []):
            version = group["versions"][0]
            prefix = "/".join(filter(None, (root, group["metadata"].get("name"), version["version"])))
            for kind in version.get("resources", []):
                if kind["scope"] == "Namespaced" and "deletecollection" in kind["verbs"]:
                    yield f"{prefix}/namespaces/{namespace}/{kind['resource']}"


def finish_namespaces(objects: Objects) -> None:
    for namespace in objects.all("Namespace"):
        if is_ending(namespace) and namespace["spec"].get("finalizers"):
            paths = list(_collections(objects, name_of(namespace)))
            held = [path for path in paths if (objects.request("DELETE", path) or {}).get("items")]
            if not any((objects.request("GET", path) or {}).get("items") for path in held):
                done = {**namespace, "spec": {"finalizers": []}}
                objects.request("PUT", path_of("Namespace", "", name_of(namespace), "finalize"), done)
