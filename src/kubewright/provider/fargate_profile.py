"""A Fargate profile as a custom resource. Its functions work as those of the cluster do."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .properties import api_form, holds
from .request import OWNER_TAG, Refusal, Request

Attributes = dict[str, str]


def create(request: Request) -> Attributes | None:
    params = api_form(request.wanted)
    tags = params["tags"] = {**params.get("tags", {}), OWNER_TAG: request.owner}
    name, live = params["fargateProfileName"], _describe(request)
    if live is None:
        live = request.eks.create_fargate_profile(**params, clientRequestToken=request.token)[
            "fargateProfile"
        ]
        request.notes["Created"] = True
    elif not request.owns(live):
        raise Refusal(f"A Fargate profile named {name} exists, and this stack did not make it.")
    if request.event["RequestType"] == "Create" or live["status"] == "ACTIVE":
        request.notes["PhysicalResourceId"] = f"{params['clusterName']}|{name}"
    if live["status"].endswith("_FAILED"):
        issues = "; ".join(issue["message"] for issue in live.get("health", {}).get("issues", ()))
        raise Refusal(f"The Fargate profile {name} is {live['status']}: {issues or 'EKS gave no reason'}")
    if live["status"] != "ACTIVE":
        return None
    arn = live["fargateProfileArn"]
    if not holds(live.get("tags"), tags):
        request.eks.tag_resource(resourceArn=arn, tags=tags)
    if dropped := sorted(request.dropped_tags() & set(live.get("tags", ()))):
        request.eks.untag_resource(resourceArn=arn, tagKeys=dropped)
    return {"Arn": arn}


def update(request: Request) -> Attributes | None:
    """EKS changes nothing of a profile but its tags, and names are unique: the old one has to go first."""
    live = _describe(request)
    if live and request.owns(live) and not request.notes.get("Created"):
        failed = live["status"].endswith("_FAILED")
        if failed or not _same(live, api_form(request.wanted)):
            _remove(request, live)
            return None
    return create(request)


def delete(request: Request) -> Attributes | None:
    live = _describe(request)
    if live is None or not request.owns(live):
        return {}
    if live["status"] == "DELETE_FAILED" and request.notes.get("Deleted"):
        raise Refusal(f"EKS failed to delete the Fargate profile {live['fargateProfileName']}.")
    _remove(request, live)
    return None


def _describe(request: Request) -> dict[str, Any] | None:
    properties = request.event["ResourceProperties"]
    cluster, name = properties.get("ClusterName"), properties.get("FargateProfileName")
    if not cluster or not name:
        return None
    return request.describe(
        "describe_fargate_profile", "fargateProfile", clusterName=cluster, fargateProfileName=name
    )


def _same(live: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    def pods(profile: Mapping[str, Any]) -> list[Any]:
        return sorted((s["namespace"], sorted(s.get("labels", {}).items())) for s in profile["selectors"])

    placed = {key: wanted[key] for key in ("podExecutionRoleArn", "subnets") if wanted.get(key)}
    return pods(live) == pods(wanted) and holds(live, placed)


def _remove(request: Request, live: Mapping[str, Any]) -> None:
    if live["status"] != "DELETING":
        request.eks.delete_fargate_profile(
            clusterName=live["clusterName"], fargateProfileName=live["fargateProfileName"]
        )
        request.notes["Deleted"] = True
