"""Reads the Kubernetes objects that a plan compares with."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from kubewright.clients.kubernetes import Kubernetes, Refused, Unreachable
from kubewright.snapshot.kinds import API_VERSIONS, AWS_AUTH, CONTROLLER_LABEL, Address, address
from kubewright.snapshot.types import Described, KubernetesState

# Beyond this many objects of a kind, one list is cheaper than a request for each.
_FEW = 6

_Read = Callable[[], list[tuple[Address, Described]]]


def read_objects(
    connect: Callable[[], Kubernetes], bodies: Iterable[Mapping[str, Any]], keys: Iterable[str]
) -> KubernetesState:
    """The live state of these bodies and keys, with `aws-auth`. Keys that name no object are passed over.

    It does not connect if nothing is asked for. If Karpenter is among the objects, its pools, classes
    and claims are read too, and any controller that another tool installed.
    """
    asked = {Address.of(body) for body in bodies} | set(filter(None, map(address, keys)))
    if not asked:
        return KubernetesState()
    asked.add(AWS_AUTH)
    try:
        api = connect()
        # The first request goes alone, so that an endpoint that is closed is waited for only once.
        found = _get(api, AWS_AUTH)
        with ThreadPoolExecutor(8) as pool:
            for share in pool.map(lambda read: read(), _reads(api, asked - {AWS_AUTH})):
                found += share
            for share in pool.map(partial(_get, api), _beside_other_controllers(asked, found)):
                found += share
    except (Unreachable, Refused) as error:
        return KubernetesState(unreachable=str(error))
    return KubernetesState({place.key: live for place, live in sorted(found, key=lambda pair: pair[0].key)})


def _reads(api: Kubernetes, asked: set[Address]) -> list[_Read]:
    by_kind: dict[tuple[str, str], set[Address]] = defaultdict(set)
    for place in asked:
        by_kind[place.api_version, place.kind].add(place)
    reads: list[_Read] = []
    if any((place.kind, place.name) == ("Deployment", "karpenter") for place in asked):
        reads.append(partial(_list, api, API_VERSIONS["Deployment"], "Deployment", labels=CONTROLLER_LABEL))
        for kind in ("NodePool", "EC2NodeClass", "NodeClaim"):
            by_kind.pop((API_VERSIONS[kind], kind), None)
            reads.append(partial(_list, api, API_VERSIONS[kind], kind))
    for (api_version, kind), places in by_kind.items():
        if len(places) > _FEW:
            reads.append(partial(_list, api, api_version, kind, among=places))
        else:
            reads += [partial(_get, api, place) for place in places]
    return reads


def _beside_other_controllers(asked: set[Address], found: list[tuple[Address, Described]]) -> set[Address]:
    """Karpenter's objects in the namespace that it really runs in, for a take-over."""
    spaces = {place.namespace for place, _ in found if place.kind == "Deployment"}
    named = [place for place in asked if place.name == "karpenter" and place.namespace]
    return {place._replace(namespace=space) for place in named for space in spaces} - asked


def _get(api: Kubernetes, place: Address) -> list[tuple[Address, Described]]:
    live = api.get(*place)
    return [(place, live)] if live else []


def _list(
    api: Kubernetes,
    api_version: str,
    kind: str,
    labels: Mapping[str, str] | None = None,
    among: set[Address] | None = None,
) -> list[tuple[Address, Described]]:
    listed = api.list(api_version, kind, labels=labels)
    return [(Address.of(live), live) for live in listed if among is None or Address.of(live) in among]
