"""Pod identity associations."""

from __future__ import annotations

import secrets

from kubewright.sandbox.core import AwsError, Context, Json
from kubewright.sandbox.eks.base import Eks, served
from kubewright.sandbox.eks.roles import require_role
from kubewright.sandbox.eks.state import Cluster, Part, found, in_use, invalid, only
from kubewright.sandbox.eks.tags import checked_tags

_SETTINGS = ("roleArn", "disableSessionTags", "targetRoleArn", "policy", "workloadIdentityConfig")
_SUMMARY = ("clusterName", "namespace", "serviceAccount", "associationArn", "associationId", "ownerArn")


def check_role(ctx: Context, arn: str) -> None:
    missing = f"Role provided in the request does not exist: {arn}"
    require_role(ctx, arn, "pods.eks", missing, "Trust policy of the role provided is invalid.")


def refuse_if_taken(cluster: Cluster, namespace: str, account: str) -> None:
    for key, part in cluster.associations.items():
        if (part.facts["namespace"], part.facts["serviceAccount"]) == (namespace, account):
            raise in_use(f"Association already exists: {key}")


def _check_policy(facts: Json) -> None:
    if facts.get("policy") and not facts.get("disableSessionTags"):
        raise invalid("When a policy is specified, disableSessionTags must be true")


def associate(cluster: Cluster, params: Json) -> Json:
    ctx, key = cluster.ctx, f"a-{secrets.token_hex(9)[:17]}"
    facts = {
        "disableSessionTags": False,
        "tags": {},
        **only(params, "namespace", "serviceAccount", "tags", *_SETTINGS),
        "clusterName": cluster.name,
        "associationId": key,
        "associationArn": cluster.arn("podidentityassociation", key),
        "externalId": "/".join(
            [ctx.region, ctx.account, cluster.name, params["namespace"], params["serviceAccount"]]
        ),
        "createdAt": ctx.clock.now(),
        "modifiedAt": ctx.clock.now(),
    }
    cluster.associations[key] = Part(facts=facts)
    return facts


class PodIdentity(Eks):
    def _facts(self, ctx: Context, params: Json, to_change: bool = False) -> Json:
        facts = found(self.cluster(ctx, params).associations, params["associationId"], "association").facts
        if to_change and "ownerArn" in facts:
            raise AwsError("InvalidRequestException", f"The association is managed by {facts['ownerArn']}")
        return facts

    @served
    def create_pod_identity_association(self, ctx: Context, params: Json) -> Json:
        cluster = self.usable_cluster(ctx, params)
        refuse_if_taken(cluster, params["namespace"], params["serviceAccount"])
        check_role(ctx, params["roleArn"])
        _check_policy(params)
        checked_tags(ctx, params.get("tags", {}))
        return {"association": associate(cluster, params)}

    @served
    def describe_pod_identity_association(self, ctx: Context, params: Json) -> Json:
        return {"association": self._facts(ctx, params)}

    @served
    def list_pod_identity_associations(self, ctx: Context, params: Json) -> Json:
        wanted = only(params, "namespace", "serviceAccount")
        every = [only(part.facts, *_SUMMARY) for part in self.cluster(ctx, params).associations.values()]
        return {"associations": [facts for facts in every if wanted.items() <= facts.items()]}

    @served
    def update_pod_identity_association(self, ctx: Context, params: Json) -> Json:
        facts, change = self._facts(ctx, params, to_change=True), only(params, *_SETTINGS)
        if "roleArn" in change:
            check_role(ctx, change["roleArn"])
        _check_policy({**facts, **change})
        facts.update(change, modifiedAt=ctx.clock.now())
        for key in [key for key, value in change.items() if value == ""]:
            del facts[key]
        return {"association": facts}

    @served
    def delete_pod_identity_association(self, ctx: Context, params: Json) -> Json:
        facts = self._facts(ctx, params, to_change=True)
        del self.cluster(ctx, params).associations[facts["associationId"]]
        return {"association": facts}
