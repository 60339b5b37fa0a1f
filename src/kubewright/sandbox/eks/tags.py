"""Tags on a cluster and on its parts."""

from __future__ import annotations

from kubewright.sandbox.core import AwsError, Context, Json
from kubewright.sandbox.eks.base import Eks, served
from kubewright.sandbox.eks.state import invalid

_OWN_ARN = (
    "arn",
    "nodegroupArn",
    "addonArn",
    "accessEntryArn",
    "fargateProfileArn",
    "associationArn",
    "identityProviderConfigArn",
)


def checked_tags(ctx: Context, tags: dict[str, str]) -> dict[str, str]:
    own = [key for key in tags if not key.lower().startswith("aws:")]
    if len(own) < len(tags) and ctx.origin == "outside":
        raise invalid("Tag keys cannot start with the reserved prefix aws:")
    if len(own) > 50:
        raise invalid("A resource can have at most 50 tags")
    return tags


class Tags(Eks):
    def _tags(self, params: Json) -> dict[str, str]:
        arn = params["resourceArn"]
        for cluster in self.registry.clusters.values():
            for facts in (cluster.facts, *(f for parts in cluster.parts().values() for f in parts.values())):
                if any(facts.get(key) == arn for key in _OWN_ARN):
                    tags: dict[str, str] = facts["tags"]
                    return tags
        raise AwsError("NotFoundException", f"No resource found for ARN: {arn}")

    @served
    def list_tags_for_resource(self, ctx: Context, params: Json) -> Json:
        return {"tags": self._tags(params)}

    @served
    def tag_resource(self, ctx: Context, params: Json) -> Json:
        tags = self._tags(params)
        kept = {key: value for key, value in tags.items() if not key.startswith("aws:")}
        tags.update(checked_tags(ctx, {**kept, **params["tags"]}))
        return {}

    @served
    def untag_resource(self, ctx: Context, params: Json) -> Json:
        tags = self._tags(params)
        for key in checked_tags(ctx, dict.fromkeys(params["tagKeys"], "")):
            tags.pop(key, None)
        return {}
