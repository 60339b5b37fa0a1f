"""Capabilities (ACK, kro, Argo CD): their settings and access entries, with nothing running."""

from __future__ import annotations

from kubewright.sandbox.core import AwsError, Context, Json, times
from kubewright.sandbox.eks import access
from kubewright.sandbox.eks.base import Eks, refuse_if_updating, served, start_update
from kubewright.sandbox.eks.roles import require_role
from kubewright.sandbox.eks.state import Part, found, in_use, invalid, merged, new_id, only
from kubewright.sandbox.eks.tags import checked_tags

_SUMMARY = ("capabilityName", "arn", "type", "status", "version", "createdAt", "modifiedAt")


def _check_role(ctx: Context, arn: str) -> None:
    require_role(ctx, arn, "capabilities.eks", "The trust policy for the provided role is invalid.")


def _configuration_after(before: Json, change: Json) -> Json:
    edits = change.get("argoCd", {}).pop("rbacRoleMappings", None)
    after = merged(before, change)
    if edits:
        roles = {m["role"]: m["identities"] for m in before["argoCd"].get("rbacRoleMappings", [])}
        roles.update({m["role"]: m["identities"] for m in edits.get("addOrUpdateRoleMappings", [])})
        for gone in edits.get("removeRoleMappings", []):
            roles[gone["role"]] = [
                one for one in roles.get(gone["role"], []) if one not in gone["identities"]
            ]
        mappings = [{"role": role, "identities": held} for role, held in roles.items() if held]
        after["argoCd"]["rbacRoleMappings"] = mappings
    return after


class Capabilities(Eks):
    def _capability(self, ctx: Context, params: Json) -> Part:
        return found(self.cluster(ctx, params).capabilities, params["capabilityName"], "capability")

    @served
    def create_capability(self, ctx: Context, params: Json) -> Json:
        cluster, name, kind = self.usable_cluster(ctx, params), params["capabilityName"], params["type"]
        if name in cluster.capabilities or any(
            c.facts["type"] == kind for c in cluster.capabilities.values()
        ):
            raise in_use(f"The cluster already has a capability named {name} or of type {kind}")
        if not cluster.takes_entries:
            raise AwsError("InvalidRequestException", "Capabilities need the mode API or API_AND_CONFIG_MAP")
        _check_role(ctx, params["roleArn"])
        configuration = params.get("configuration", {})
        if (kind == "ARGOCD") != ("argoCd" in configuration):
            raise invalid("An argoCd configuration is required for the type ARGOCD, and allowed for no other")
        if argo := configuration.get("argoCd"):
            argo.setdefault("namespace", "argocd")
            argo["serverUrl"] = f"https://{cluster.uid}.eks-capabilities.invalid"
        facts = {
            **only(params, "capabilityName", "clusterName", "type", "roleArn", "deletePropagationPolicy"),
            "arn": cluster.arn("capability", f"{kind.lower()}/{name}/{new_id()}"),
            "configuration": configuration,
            "status": "CREATING",
            "version": "1.0.0",
            "health": {"issues": []},
            "createdAt": ctx.clock.now(),
            "modifiedAt": ctx.clock.now(),
            "tags": checked_tags(ctx, params.get("tags", {})),
        }
        cluster.capabilities[name] = Part(facts=facts)
        access.admit_capability(cluster, params["roleArn"], kind)

        def finish() -> None:
            ctx.clock.sleep(times.OTHER.create)
            with ctx.locked():
                if facts["status"] == "CREATING":
                    facts["status"] = "ACTIVE"

        ctx.clock.spawn(finish)
        return {"capability": facts}

    @served
    def describe_capability(self, ctx: Context, params: Json) -> Json:
        return {"capability": self._capability(ctx, params).facts}

    @served
    def list_capabilities(self, ctx: Context, params: Json) -> Json:
        return {
            "capabilities": [
                only(c.facts, *_SUMMARY) for c in self.cluster(ctx, params).capabilities.values()
            ]
        }

    @served
    def update_capability(self, ctx: Context, params: Json) -> Json:
        cluster, capability = self.usable_cluster(ctx, params), self._capability(ctx, params)
        facts = capability.facts
        refuse_if_updating(capability, f"capability {params['capabilityName']}")
        if "roleArn" in params:
            _check_role(ctx, params["roleArn"])
        if "argoCd" in params.get("configuration", {}) and facts["type"] != "ARGOCD":
            raise invalid("An argoCd configuration is allowed only for the type ARGOCD")
        configuration = _configuration_after(facts["configuration"], params.get("configuration", {}))

        def job() -> None:
            ctx.clock.sleep(times.OTHER.create)
            with ctx.locked():
                old_role = facts["roleArn"]
                facts.update(only(params, "roleArn", "deletePropagationPolicy"), configuration=configuration)
                access.admit_capability(cluster, facts["roleArn"], facts["type"])
                access.dismiss(cluster, old_role)

        return start_update(cluster, capability, "CapabilityUpdate", {}, job)

    @served
    def delete_capability(self, ctx: Context, params: Json) -> Json:
        cluster, capability = self.cluster(ctx, params), self._capability(ctx, params)
        refuse_if_updating(capability, f"capability {params['capabilityName']}")

        def remove() -> None:
            ctx.clock.sleep(times.OTHER.delete)
            with ctx.locked():
                del cluster.capabilities[params["capabilityName"]]
                access.dismiss(cluster, capability.facts["roleArn"])

        if capability.status != "DELETING":
            capability.facts["status"] = "DELETING"
            ctx.clock.spawn(remove)
        return {"capability": capability.facts}
