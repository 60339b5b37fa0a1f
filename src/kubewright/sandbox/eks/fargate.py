"""Fargate profiles: a cluster creates or deletes one at a time."""

from __future__ import annotations

from kubewright.sandbox.core import Context, Json, times
from kubewright.sandbox.eks import access
from kubewright.sandbox.eks.base import Eks, Failure, injected_failure, issue, served
from kubewright.sandbox.eks.cluster_network import subnets_of
from kubewright.sandbox.eks.roles import require_role
from kubewright.sandbox.eks.state import Cluster, Part, found, in_use, invalid, new_id, only
from kubewright.sandbox.eks.tags import checked_tags
from kubewright.sandbox.kubernetes.routes import default_route


def _refuse_if_busy(cluster: Cluster) -> None:
    for name, profile in cluster.profiles.items():
        if profile.status in ("CREATING", "DELETING"):
            raise in_use(
                f"Cluster {cluster.name} currently has Fargate profile {name} in status {profile.status}"
            )


class Fargate(Eks):
    @served
    def create_fargate_profile(self, ctx: Context, params: Json) -> Json:
        cluster = self.usable_cluster(ctx, params)
        name, role = params["fargateProfileName"], params["podExecutionRoleArn"]
        if name in cluster.profiles:
            raise in_use("A Fargate Profile already exists with this name in this cluster.")
        _refuse_if_busy(cluster)
        selectors = params.get("selectors", [])
        if not 1 <= len(selectors) <= 5 or not all(selector.get("namespace") for selector in selectors):
            raise invalid("A Fargate profile takes one to five selectors, each with a namespace")
        require_role(ctx, role, "eks-fargate-pods", f"Misconfigured PodExecutionRole Trust Policy for {role}")
        vpc, asked = cluster.network["vpcId"], params.get("subnets")
        subnets = [s["SubnetId"] for s in subnets_of(ctx, asked or cluster.network["subnetIds"], vpc)]
        public = [s for s in subnets if default_route(cluster.ctx, vpc, s).startswith("igw-")]
        if public and (asked or public == subnets):
            raise invalid(f"Subnet {public[0]} provided in Fargate Profile is not a private subnet")
        facts = {
            **only(params, "fargateProfileName", "clusterName", "podExecutionRoleArn", "selectors"),
            "fargateProfileArn": cluster.arn("fargateprofile", f"{name}/{new_id()}"),
            "subnets": asked or [subnet for subnet in subnets if subnet not in public],
            "status": "CREATING",
            "createdAt": ctx.clock.now(),
            "health": {"issues": []},
            "tags": checked_tags(ctx, params.get("tags", {})),
        }
        cluster.profiles[name] = Part(facts=facts)

        def finish() -> None:
            ctx.clock.sleep(times.FARGATE_PROFILE.create)
            with ctx.locked():
                try:
                    injected_failure(ctx, "FargateProfile", name, "create")
                    access.admit_nodes(cluster, role)
                    facts["status"] = "ACTIVE"
                except Failure as failure:
                    facts.update(status="CREATE_FAILED", health=issue(failure.code, str(failure)))
            cluster.plane.wake()

        ctx.clock.spawn(finish)
        return {"fargateProfile": facts}

    @served
    def describe_fargate_profile(self, ctx: Context, params: Json) -> Json:
        profiles = self.cluster(ctx, params).profiles
        return {"fargateProfile": found(profiles, params["fargateProfileName"], "Fargate Profile").facts}

    @served
    def list_fargate_profiles(self, ctx: Context, params: Json) -> Json:
        return {"fargateProfileNames": sorted(self.cluster(ctx, params).profiles)}

    @served
    def delete_fargate_profile(self, ctx: Context, params: Json) -> Json:
        cluster, name = self.cluster(ctx, params), params["fargateProfileName"]
        profile = found(cluster.profiles, name, "Fargate Profile")

        def remove() -> None:
            ctx.clock.sleep(times.FARGATE_PROFILE.delete)
            with ctx.locked():
                del cluster.profiles[name]
                access.dismiss(cluster, profile.facts["podExecutionRoleArn"])
            cluster.plane.wake()

        if profile.status != "DELETING":
            _refuse_if_busy(cluster)
            profile.facts["status"] = "DELETING"
            ctx.clock.spawn(remove)
        return {"fargateProfile": profile.facts}
