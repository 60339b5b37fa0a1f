"""Changes in place to a control plane or a managed node group, as EKS takes them: one kind at a time.

`live` is EKS's description; `wanted` has CloudFormation's properties. A property that `wanted` lacks keeps
its live value. Properties that are fixed for the resource's life are for the caller to guard.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .properties import api_form, holds

Described = Mapping[str, Any]

LOG_TYPES = ("api", "audit", "authenticator", "controllerManager", "scheduler")
AUTHENTICATION_MODES = ("CONFIG_MAP", "API_AND_CONFIG_MAP", "API")

_SETTINGS: Mapping[str, tuple[str, Any]] = {
    # Each with what EKS means by not reporting it.
    "upgradePolicy": ("upgrade policy", {"supportType": "EXTENDED"}),
    "zonalShiftConfig": ("zonal shift", {"enabled": False}),
    "remoteNetworkConfig": ("remote networks", {}),
    "controlPlaneScalingConfig": ("scaling tier", {"tier": "standard"}),
    "deletionProtection": ("deletion protection", False),
}
_COMPONENTS = ("kubeApiServerConfig", "kubeSchedulerConfig", "kubeControllerManagerConfig")
_ENDPOINT = ("endpointPublicAccess", "endpointPrivateAccess", "publicAccessCidrs")
_PLACEMENT = ("subnetIds", "securityGroupIds")
_IAM_DELAY = re.compile(
    "role.*does not exist|error in role params|could not be assumed|unable to assume|invalid principal"
    "|misconfigured podexecutionrole|trust policy for the provided role is invalid",
    re.IGNORECASE,
)


class UpdateFailed(Exception):
    """EKS cannot make the change, or tried and failed."""


@dataclass(frozen=True)
class Update:
    kind: str
    """What changes, in a word or two: `version`, `endpoint access`, `logging`, `tags`."""
    operation: str
    """The method of boto3's EKS client."""
    params: Mapping[str, Any]


def cluster_updates(live: Described, wanted: Described) -> list[Update]:
    """Raises `UpdateFailed` for a one-way setting that would go back."""
    new = api_form(wanted)
    endpoint = list(_endpoint_access(live, new))
    # Access widens first and narrows last, so that whoever runs this is locked out as late as can be.
    widens = bool(endpoint) and _widens(live["resourcesVpcConfig"], endpoint[0].params["resourcesVpcConfig"])
    return [
        *(endpoint if widens else ()),
        *_tags(live["arn"], live.get("tags", {}), new.get("tags")),
        *_logging(live, new),
        *_placement(live, new),
        *_authentication(live, new),
        *_encryption(live, new),
        *_version(live, new),
        # These follow the version: a new one may be what allows them.
        *_auto_mode(live, new),
        *_settings(live, new),
        *(() if widens else endpoint),
    ]


def _config(kind: str, live: Described, **params: Any) -> Update:
    return Update(kind, "update_cluster_config", {"name": live["name"], **params})


def _of(settings: Described | None, keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in (settings or {}).items() if key in keys}


def _endpoint_access(live: Described, new: Described) -> Iterator[Update]:
    have = live["resourcesVpcConfig"]
    access = _of(have, _ENDPOINT) | _of(new.get("resourcesVpcConfig"), _ENDPOINT)
    if access.get("endpointPublicAccess", True):
        access["publicAccessCidrs"] = access.get("publicAccessCidrs") or ["0.0.0.0/0"]
    else:
        access.pop("publicAccessCidrs", None)
    seen = list(have.get("publicAccessCidrs") or ["0.0.0.0/0"])
    # EKS adds the whole IPv6 range to an IPv6 cluster that is open to all.
    if access.get("publicAccessCidrs") == ["0.0.0.0/0"] and "::/0" in seen:
        seen.remove("::/0")
    if not holds({**have, "publicAccessCidrs": seen}, access):
        yield _config("endpoint access", live, resourcesVpcConfig=access)


def _widens(have: Described, access: Described) -> bool:
    if any(have.get(key) and not access.get(key) for key in _ENDPOINT[:2]):
        return False
    ranges = set(access.get("publicAccessCidrs", ()))
    was_public = have.get("endpointPublicAccess")
    return not was_public or "0.0.0.0/0" in ranges or ranges >= set(have.get("publicAccessCidrs", ()))


def _logging(live: Described, new: Described) -> Iterator[Update]:
    def enabled(cluster: Described) -> set[str]:
        setups = cluster.get("logging", {}).get("clusterLogging", ())
        return {kind for setup in setups if setup.get("enabled") for kind in setup["types"]}

    if "logging" in new and (on := enabled(new)) != enabled(live):
        setups = [
            {"types": sorted(on), "enabled": True},
            {"types": sorted({*LOG_TYPES} - on), "enabled": False},
        ]
        yield _config("logging", live, logging={"clusterLogging": [s for s in setups if s["types"]]})


def _placement(live: Described, new: Described) -> Iterator[Update]:
    have, wanted = live["resourcesVpcConfig"], new.get("resourcesVpcConfig", {})
    if not holds(have, placement := _of(wanted, _PLACEMENT)):
        yield _config(
            "subnets and security groups", live, resourcesVpcConfig=_of(have, _PLACEMENT) | placement
        )
    mode = wanted.get("controlPlaneEgressMode")
    if mode and mode != have.get("controlPlaneEgressMode", "AWS_MANAGED"):
        yield _config("egress mode", live, resourcesVpcConfig={"controlPlaneEgressMode": mode})


def _authentication(live: Described, new: Described) -> Iterator[Update]:
    have = live.get("accessConfig", {}).get("authenticationMode", "CONFIG_MAP")
    wanted = new.get("accessConfig", {}).get("authenticationMode", have)
    first, last = AUTHENTICATION_MODES.index(have), AUTHENTICATION_MODES.index(wanted)
    if last < first:
        raise UpdateFailed(f"The authentication mode cannot go back from {have} to {wanted}.")
    for mode in AUTHENTICATION_MODES[first + 1 : last + 1]:
        yield _config("authentication mode", live, accessConfig={"authenticationMode": mode})


def _encryption(live: Described, new: Described) -> Iterator[Update]:
    have, wanted = live.get("encryptionConfig"), new.get("encryptionConfig")
    if wanted and not have:
        params = {"clusterName": live["name"], "encryptionConfig": wanted}
        yield Update("encryption", "associate_encryption_config", params)
    elif have and wanted is not None:
        keys = [config["provider"]["keyArn"] for config in wanted]
        # EKS may report the key behind an alias.
        if keys != [have[0]["provider"]["keyArn"]] and not any(":alias/" in key for key in keys):
            raise UpdateFailed("The key that encrypts a cluster's secrets cannot be changed or removed.")


def _version(live: Described, new: Described) -> Iterator[Update]:
    major, _, minor = live["version"].partition(".")
    have, wanted = int(minor), int(str(new.get("version", live["version"])).split(".")[1])
    extra: dict[str, Any] = {"force": True} if new.get("force") else {}
    if wanted < have - 1:
        raise UpdateFailed(
            f"EKS cannot go back from {live['version']} to {new['version']}: one minor at most."
        )
    if wanted < have and new.get("rollbackConfig"):
        extra["rollbackConfig"] = new["rollbackConfig"]
    for hop in [wanted] if wanted < have else range(have + 1, wanted + 1):
        params = {"name": live["name"], "version": f"{major}.{hop}", **extra}
        yield Update("version", "update_cluster_version", params)


def _auto_mode(live: Described, new: Described) -> Iterator[Update]:
    have, wanted = live.get("computeConfig", {}), new.get("computeConfig")
    if wanted is None:
        return
    on = bool(wanted.get("enabled", have.get("enabled")))
    compute = {**have, **wanted, "enabled": True} if on else {"enabled": False}
    if not compute.get("nodePools"):
        # EKS takes a node role only together with built-in pools.
        compute.pop("nodeRoleArn", None)
    if not holds(have, compute):
        yield _config(
            "Auto Mode",
            live,
            computeConfig=compute,
            storageConfig={"blockStorage": {"enabled": on}},
            kubernetesNetworkConfig={"elasticLoadBalancing": {"enabled": on}},
        )


def _settings(live: Described, new: Described) -> Iterator[Update]:
    changed = {key: new[key] for key in _COMPONENTS if key in new and not holds(live.get(key), new[key])}
    for key, (kind, unreported) in _SETTINGS.items():
        if key in new and not holds(live.get(key, unreported), new[key]):
            yield _config(kind, live, **{key: new[key]})
    if changed:
        yield _config("component configuration", live, **changed)


def _tags(arn: str, have: Mapping[str, str], wanted: Mapping[str, str] | None) -> Iterator[Update]:
    """Only adds and changes: a live tag may be anyone's. See `untag`."""
    if changed := {key: value for key, value in (wanted or {}).items() if have.get(key) != value}:
        yield Update("tags", "tag_resource", {"resourceArn": arn, "tags": changed})


def untag(live: Described, keys: set[str]) -> list[Update]:
    """Removes those of the keys that a cluster or a node group has."""
    arn = live.get("nodegroupArn") or live["arn"]
    present = sorted(keys & set(live.get("tags", ())))
    return [Update("tags", "untag_resource", {"resourceArn": arn, "tagKeys": present})] if present else []


def nodegroup_updates(live: Described, wanted: Described) -> list[Update]:
    """`Labels` and `Taints`, if given, are the whole set. What rolls the nodes comes last, never forced."""
    new = api_form(wanted)
    group = {"clusterName": live["clusterName"], "nodegroupName": live["nodegroupName"]}
    config = {
        "scalingConfig": _scaling(live.get("scalingConfig", {}), new.get("scalingConfig")),
        "labels": _labels(live.get("labels", {}), new.get("labels")),
        "taints": _taints(live.get("taints", []), new.get("taints")),
    } | {
        key: new[key]
        for key in ("updateConfig", "nodeRepairConfig", "warmPoolConfig")
        if key in new and not holds(live.get(key), new[key])
    }
    updates = list(_tags(live["nodegroupArn"], live.get("tags", {}), new.get("tags")))
    if changed := {key: value for key, value in config.items() if value}:
        updates.append(Update("settings", "update_nodegroup_config", group | changed))
    if moved := _node_version(live, new):
        updates.append(Update("version", "update_nodegroup_version", group | moved))
    return updates


def _scaling(have: Described, wanted: Described | None) -> dict[str, int]:
    sizes = {**have, **{key: int(size) for key, size in (wanted or {}).items()}}
    if sizes == have:
        return {}
    bounded = min(max(sizes["desiredSize"], sizes["minSize"]), sizes["maxSize"])
    sizes["desiredSize"] = bounded
    if sizes == have:
        return {}
    # An autoscaler may move the desired size meanwhile, so it is sent only if it is to change.
    return {key: size for key, size in sizes.items() if key != "desiredSize" or size != have[key]}


def _labels(have: Mapping[str, str], wanted: Mapping[str, str] | None) -> dict[str, Any]:
    if wanted is None:
        return {}
    added = {key: value for key, value in wanted.items() if have.get(key) != value}
    change = {"addOrUpdateLabels": added, "removeLabels": sorted(set(have) - set(wanted))}
    return {key: value for key, value in change.items() if value}


def _taints(have: list[Described], wanted: list[Described] | None) -> dict[str, Any]:
    if wanted is None:
        return {}
    old, new = ({(t["key"], t["effect"]): t for t in taints} for taints in (have, wanted))
    added = [t for key, t in new.items() if key not in old or old[key].get("value", "") != t.get("value", "")]
    change = {"addOrUpdateTaints": added, "removeTaints": [t for key, t in old.items() if key not in new]}
    return {key: value for key, value in change.items() if value}


def _node_version(live: Described, new: Described) -> dict[str, Any]:
    have, wanted = live.get("launchTemplate", {}), new.get("launchTemplate", {})
    moved: dict[str, Any] = {}
    if live.get("amiType") != "CUSTOM":
        moved = {
            key: new[key]
            for key in ("version", "releaseVersion")
            if new.get(key, live.get(key)) != live.get(key)
        }
    if have and str(wanted.get("version", have["version"])) != have["version"]:
        moved["launchTemplate"] = {"id": have["id"], "version": str(wanted["version"])}
    if moved and live.get("amiType") != "CUSTOM":
        # Left out, these mean the cluster's version and the newest release.
        moved.setdefault("version", live["version"])
        release = new.get("releaseVersion") or live.get("releaseVersion")
        if moved["version"] == live["version"] and release and not live.get("amiType", "").startswith("WIN"):
            moved["releaseVersion"] = release
    return moved


def start(eks: Any, update: Update) -> str | None:
    """The id of EKS's update; None if the change is already complete."""
    try:
        reply = getattr(eks, update.operation)(**update.params)
    except Exception as error:
        # A run that was cut short may have made it.
        if re.search("no changes needed|already at the desired configuration", str(error), re.IGNORECASE):
            return None
        raise
    id: str | None = reply.get("update", {}).get("id")
    return id


def is_complete(eks: Any, update: Update, id: str | None) -> bool:
    """Asks for the update itself, since the cluster's status lags behind it."""
    if id is None:
        return True
    params = update.params
    name = params.get("name") or params["clusterName"]
    found = eks.describe_update(name=name, updateId=id, **_of(params, ("nodegroupName",)))["update"]
    if found["status"] in ("Failed", "Cancelled"):
        errors = "; ".join(f"{e.get('errorCode')}: {e.get('errorMessage')}" for e in found.get("errors", ()))
        what = f"node group {params['nodegroupName']}" if "nodegroupName" in params else f"cluster {name}"
        ended = "failed" if found["status"] == "Failed" else "was cancelled"
        raise UpdateFailed(f"The {update.kind} update of {what} {ended}: {errors or 'EKS gave no reason'}")
    return bool(found["status"] == "Successful")


def retryable(error: BaseException) -> bool:
    """Whether the same call may pass later: another update is under way, or a new role is not yet seen."""
    details = getattr(error, "response", {}).get("Error", {})
    code, message = details.get("Code"), details.get("Message", "")
    if code == "ResourceInUseException":
        return not re.search("already (exists|in use)", message, re.IGNORECASE)
    if code in ("InvalidParameterException", "InvalidRequestException"):
        return bool(_IAM_DELAY.search(message)) or "in progress" in message.lower()
    return code in ("ThrottlingException", "TooManyRequestsException", "ServiceUnavailableException")
