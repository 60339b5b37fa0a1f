"""Lays the file's `karpenter` section over what Kubernetes holds, and decides whose install it is."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from kubewright.blueprint.graph import Blueprint, Resource, Stack
from kubewright.blueprint.karpenter import names, pools
from kubewright.blueprint.karpenter.names import PART
from kubewright.config import ClusterConfig
from kubewright.config.karpenter import Karpenter
from kubewright.convert.karpenter_objects import controller_fields, filled
from kubewright.convert.templates import evaluated
from kubewright.plan.inputs import Inputs, Planned
from kubewright.plan.karpenter import guards
from kubewright.snapshot.karpenter import Installation, environment, running_version
from kubewright.snapshot.ownership import is_ours, last_applied, other_tool
from kubewright.snapshot.types import DeployedStack, Described

Data = dict[str, Any]


def settle(
    inputs: Inputs,
    effective: ClusterConfig,
    live: ClusterConfig | None,
    rebuild: Callable[[ClusterConfig], Blueprint],
) -> tuple[Inputs, Planned]:
    """`effective` is the file laid over `live`, and `rebuild` makes `wanted` from such a config."""
    stated = inputs.config.karpenter
    if stated is None or effective.karpenter is None:
        return inputs, Planned()
    found = Installation.of(inputs.snapshot.kubernetes)
    stack = names.deployed_stack(inputs.snapshot.deployed, effective.metadata.name)
    theirs = next((each for each in found.controllers if not (is_ours(each) and last_applied(each))), None)
    tool = "eksctl" if names.is_eksctls(stack) else (other_tool(theirs) or "another tool") if theirs else None

    if tool and PART not in inputs.options.take_over:
        section = live.karpenter.stated() if live and live.karpenter else None
        wanted = rebuild(effective.revised({**effective.stated(), PART: section}))
        return _without_karpenter(replace(inputs, wanted=wanted)), _left_alone(inputs, tool, theirs)

    data = effective.karpenter.stated()
    if stated.with_spot_interruption_queue is False and not stated.interruption_queue:
        data.pop("interruptionQueue", None)
    if stack is None or names.is_eksctls(stack):
        _inherit(data, stated, found, theirs, has_stack=stack is not None)
    for controller in found.controllers[:1]:
        kept = {k: v for k, v in controller_fields(controller).items() if not _was_stated(inputs, k)}
        data["controller"] = kept | data.get("controller", {})
    _keep_pools(inputs, data, found, fresh=not (tool or found.controllers or found.pools))

    settled = Karpenter.model_validate(data)
    if settled.stated() != effective.karpenter.stated():
        inputs = replace(inputs, wanted=rebuild(effective.revised({**effective.stated(), PART: data})))
    if stack and names.is_eksctls(stack):
        inputs = replace(inputs, base=_with_deployed(inputs, stack))
    return inputs, Planned(findings=list(guards.findings(inputs, settled, found, tool)))


def upgrades_cluster(inputs: Inputs) -> bool:
    stated, cluster = inputs.config.metadata.version or "", inputs.snapshot.deployed.cluster
    return cluster is not None and bool(re.fullmatch(r"1\.\d+", stated)) and stated != cluster["version"]


def _left_alone(inputs: Inputs, tool: str, controller: Described | None) -> Planned:
    version = (running_version(controller) if controller else None) or ""
    what = " ".join(filter(None, ("Karpenter", version)))
    message = f"{what} was installed by {tool}, so it is left alone and the karpenter section has no effect."
    fix = "Pass --take-over karpenter to manage it from this file."
    return Planned(findings=[inputs.config.finding("karpenter-left-alone", PART, message, fix, "warning")])


def _without_karpenter(inputs: Inputs) -> Inputs:
    def rest(blueprint: Blueprint) -> Blueprint:
        return replace(blueprint, items={k: item for k, item in blueprint.items.items() if item.part != PART})

    options = replace(inputs.options, exclude=(*inputs.options.exclude, PART))
    return replace(inputs, wanted=rest(inputs.wanted), base=rest(inputs.base), options=options)


def _with_deployed(inputs: Inputs, deployed: DeployedStack) -> Blueprint:
    """The base with eksctl's stack as it really is, so that the plan holds all that ours does differently."""
    built = inputs.base.items.get(deployed.name)
    if not isinstance(built, Stack):
        return inputs.base
    resources = {
        id: Resource(id, each["Type"], each.get("Properties", {}))
        for id, each in evaluated(deployed, inputs.snapshot).items()
    }
    stack = replace(built, resources=resources, outputs={}, tags={**built.tags, **deployed.tags})
    return replace(inputs.base, items={**inputs.base.items, stack.key: stack})


def _inherit(
    data: Data, stated: Karpenter, found: Installation, theirs: Described | None, has_stack: bool
) -> None:
    """What nodes and a controller that are there already rely on. From now on the stack remembers it."""
    roles = {each["spec"].get("role") for each in found.classes.values()} - {None}
    if roles:
        data["extraNodeRoles"] = sorted({*data.get("extraNodeRoles", ()), *roles})
    if theirs is None:
        return
    data.setdefault("discoveryTags", False)
    data.setdefault("namespace", theirs["metadata"]["namespace"])
    queue = environment(theirs).get("INTERRUPTION_QUEUE")
    makes_own = has_stack and data.get("withSpotInterruptionQueue")
    if queue and not makes_own and stated.with_spot_interruption_queue is not False:
        data.setdefault("interruptionQueue", queue)


def _was_stated(inputs: Inputs, field: str) -> bool:
    """A field that the file once stated goes back to its default, where others keep their value."""
    record = inputs.snapshot.record.get(PART)
    return record is not None and any(f"controller.{field}" in path for path in record.fields)


def _keep_pools(inputs: Inputs, data: Data, found: Installation, fresh: bool) -> None:
    if "nodePools" not in data:
        default, record = found.pools.get(pools.DEFAULT), inputs.snapshot.record.get(PART)
        recorded = record is not None and f"NodePool/{pools.DEFAULT}" in record.items
        if not (pools.WHOLE in filled(default) if default else fresh or recorded):
            data["nodePools"] = []

    other_default = (live := found.classes.get(pools.DEFAULT)) and not is_ours(live)
    for pool in data.get("nodePools", ()):
        node = dict(pools.inner(pool, "spec", "template", "spec"))
        if live := found.pools.get(pool["name"]):
            node = _kept(live, live["spec"]["template"]["spec"], ("nodeClassRef", "requirements")) | node
        if other_default and not data.get("nodeClasses"):
            node.setdefault("nodeClassRef", {"name": pools.DEFAULT})
        if node:
            template = {**pools.inner(pool, "spec", "template"), "spec": node}
            pool["spec"] = {**pool.get("spec", {}), "template": template}

    classes = [each.stated() for each in pools.classes_of(Karpenter.model_validate(data))]
    repin = "images" in inputs.options.refresh or upgrades_cluster(inputs)
    for each in classes:
        if live := found.classes.get(each["name"]):
            spec = each.get("spec", {})
            fields = ["subnetSelectorTerms", "securityGroupSelectorTerms"]
            if not {"role", "instanceProfile"} & spec.keys():
                fields += ["role", "instanceProfile"]
            alias = (live["spec"].get("amiSelectorTerms") or [{}])[0].get("alias", "")
            if not (repin and alias.startswith("al2023@")):
                fields.append("amiSelectorTerms")
            each["spec"] = _kept(live, live["spec"], fields) | spec
            data["nodeClasses"] = classes


def _kept(live: Described, holder: Described, fields: Iterable[str]) -> Data:
    """What the file does not state keeps its value, unless it is one that we filled in."""
    return {name: holder[name] for name in fields if name in holder and name not in filled(live)}
