"""A cluster's certificate authorities. A successor can be made and deleted; rotation is not modelled."""

from __future__ import annotations

import base64

from kubewright.sandbox.core import Context, Json
from kubewright.sandbox.eks.base import served
from kubewright.sandbox.eks.cluster_updates import ControlPlaneUpdates, update_control_plane
from kubewright.sandbox.eks.state import Cluster, Part, found, in_use, new_id
from kubewright.sandbox.kubernetes.certificates import Authority


def _add(cluster: Cluster, authority: Authority, **facts: str) -> Json:
    described: Json = {
        "id": new_id(),
        "createdAt": cluster.ctx.clock.now(),
        "data": base64.b64encode(authority.pem).decode(),
        **facts,
    }
    cluster.authorities[described["id"]] = Part(facts=described)
    return described


def _summary(facts: Json) -> Json:
    return {key: value for key, value in facts.items() if key != "data"}


def first_authority(cluster: Cluster) -> Json:
    state = {"signingStatus": "IN_USE", "distributionStatus": "COMPLETE"}
    facts = _add(cluster, cluster.plane.authority, createdBy="EKS", activatedBy="EKS", **state)
    return {"data": facts["data"], "active": {"id": facts["id"], "activatedBy": "EKS"}}


def _asked(cluster: Cluster, params: Json) -> Json:
    return found(cluster.authorities, params["certificateAuthorityId"], "certificate authority").facts


class Authorities(ControlPlaneUpdates):
    @served
    def create_certificate_authority(self, ctx: Context, params: Json) -> Json:
        cluster = self.idle_cluster(ctx, params)
        if len(cluster.authorities) > 1:
            raise in_use("The cluster already has a successor certificate authority.")
        state = {"signingStatus": "NOT_USED", "distributionStatus": "IN_PROGRESS"}
        facts = _add(cluster, Authority("kubernetes"), createdBy="CUSTOMER", **state)
        update = update_control_plane(
            cluster,
            "CertificateAuthorityUpdate",
            {"CertificateAuthorityId": facts["id"]},
            lambda: facts.update(distributionStatus="COMPLETE"),
        )
        return {**update, "certificateAuthority": _summary(facts)}

    @served
    def delete_certificate_authority(self, ctx: Context, params: Json) -> Json:
        cluster = self.idle_cluster(ctx, params)
        facts = _asked(cluster, params)
        if facts["signingStatus"] == "IN_USE":
            raise in_use("The certificate authority that signs for the cluster cannot be deleted.")
        facts["distributionStatus"] = "DELETING"

        def forget() -> None:
            del cluster.authorities[facts["id"]]

        values = {"CertificateAuthorityId": facts["id"]}
        update = update_control_plane(cluster, "CertificateAuthorityUpdate", values, forget)
        return {"certificateAuthority": _summary(facts), **update}

    @served
    def describe_certificate_authority(self, ctx: Context, params: Json) -> Json:
        return {"certificateAuthority": _asked(self.cluster(ctx, params), params)}

    @served
    def list_certificate_authorities(self, ctx: Context, params: Json) -> Json:
        parts = self.cluster(ctx, params).authorities.values()
        return {"certificateAuthorities": [_summary(part.facts) for part in parts]}
