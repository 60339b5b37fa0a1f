"""A cluster's own OIDC identity provider. It is recorded; its tokens are not accepted."""

from __future__ import annotations

from kubewright.sandbox.core import Context, Json
from kubewright.sandbox.eks.base import served
from kubewright.sandbox.eks.cluster_updates import ControlPlaneUpdates, update_control_plane
from kubewright.sandbox.eks.state import Cluster, Part, found, in_use, invalid, new_id
from kubewright.sandbox.eks.tags import checked_tags


def _asked(cluster: Cluster, params: Json) -> Json:
    return found(
        cluster.providers, params["identityProviderConfig"]["name"], "identity provider config"
    ).facts


class IdentityProviders(ControlPlaneUpdates):
    @served
    def associate_identity_provider_config(self, ctx: Context, params: Json) -> Json:
        cluster, oidc = self.idle_cluster(ctx, params), params["oidc"]
        name = oidc["identityProviderConfigName"]
        if name in cluster.providers:
            raise in_use(f"The identity provider config {name} is already associated with the cluster")
        if not oidc["issuerUrl"].startswith("https://"):
            raise invalid("The issuerUrl must begin with https://")
        facts = {
            **oidc,
            "identityProviderConfigArn": cluster.arn("identityproviderconfig", f"oidc/{name}/{new_id()}"),
            "clusterName": cluster.name,
            "tags": checked_tags(ctx, params.get("tags", {})),
            "status": "CREATING",
        }
        cluster.providers[name] = Part(facts=facts)
        update = update_control_plane(
            cluster,
            "AssociateIdentityProviderConfig",
            {"IdentityProviderConfig": [oidc]},
            lambda: facts.update(status="ACTIVE"),
        )
        return {**update, "tags": facts["tags"]}

    @served
    def disassociate_identity_provider_config(self, ctx: Context, params: Json) -> Json:
        cluster, asked = self.idle_cluster(ctx, params), params["identityProviderConfig"]
        _asked(cluster, params)["status"] = "DELETING"

        def forget() -> None:
            del cluster.providers[asked["name"]]

        values = {"IdentityProviderConfig": [asked]}
        return update_control_plane(cluster, "DisassociateIdentityProviderConfig", values, forget)

    @served
    def describe_identity_provider_config(self, ctx: Context, params: Json) -> Json:
        return {"identityProviderConfig": {"oidc": _asked(self.cluster(ctx, params), params)}}

    @served
    def list_identity_provider_configs(self, ctx: Context, params: Json) -> Json:
        names = self.cluster(ctx, params).providers
        return {"identityProviderConfigs": [{"type": "oidc", "name": name} for name in names]}
