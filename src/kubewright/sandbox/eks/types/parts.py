"""The smaller AWS::EKS::* types."""

from __future__ import annotations

from kubewright.sandbox.cloudformation.resource import Resource, resource_type
from kubewright.sandbox.core import Json, times
from kubewright.sandbox.eks.types.calls import EksType, asked, pairs, retag, updated, write


@resource_type("AWS::EKS::AccessEntry")
class AccessEntryType(EksType):
    takes = times.OTHER

    def create(self, r: Resource) -> None:
        key = asked(r, "ClusterName", "PrincipalArn")
        params = asked(r, "KubernetesGroups", "Username", "Type")
        entry = write(r, "CreateAccessEntry", **key, **params, tags=r.tags())["accessEntry"]
        r.physical_id, r.notes["key"] = f"{key['principalArn']}|{key['clusterName']}", key
        r.attributes = {"AccessEntryArn": entry["accessEntryArn"]}
        for policy in _policies(r).values():
            write(r, "AssociateAccessPolicy", **key, **policy)

    def update(self, r: Resource, old: Resource) -> None:
        key = r.notes["key"]
        if r.changed(old) & {"KubernetesGroups", "Username"}:
            params = {"kubernetesGroups": [], **asked(r, "KubernetesGroups", "Username")}
            write(r, "UpdateAccessEntry", **key, **params)
        for policy in _policies(r).values():
            write(r, "AssociateAccessPolicy", **key, **policy)
        held = r.ctx.quiet.call("eks", "ListAssociatedAccessPolicies", **key)["associatedAccessPolicies"]
        for arn in (_policies(old).keys() - _policies(r).keys()) & {policy["policyArn"] for policy in held}:
            write(r, "DisassociateAccessPolicy", **key, policyArn=arn)
        retag(r, old, r.attributes["AccessEntryArn"])

    def delete(self, r: Resource) -> None:
        write(r, "DeleteAccessEntry", **r.notes["key"])


def _policies(r: Resource) -> dict[str, Json]:
    return {policy["policyArn"]: policy for policy in asked(r, "AccessPolicies").get("accessPolicies", [])}


@resource_type("AWS::EKS::Addon")
class AddonType(EksType):
    noun = "Addon"
    name_property = "AddonName"
    _SETTINGS = ("AddonVersion", "ServiceAccountRoleArn", "ConfigurationValues", "PodIdentityAssociations")

    def create(self, r: Resource) -> None:
        key = asked(r, "ClusterName", "AddonName")
        params = asked(r, "NamespaceConfig", "ResolveConflicts", *self._SETTINGS)
        write(r, "CreateAddon", **key, **params, tags=r.tags())
        r.physical_id, r.notes["key"] = f"{key['clusterName']}|{key['addonName']}", key
        r.attributes = {"Arn": self.created(r)["addonArn"]}

    def update(self, r: Resource, old: Resource) -> None:
        key = r.notes["key"]
        if r.changed(old) & set(self._SETTINGS):
            cleared = {"configurationValues": "{}", "podIdentityAssociations": []}
            params = {**cleared, **asked(r, "ResolveConflicts", *self._SETTINGS)}
            updated(
                r,
                "UpdateAddon",
                {"name": key["clusterName"], "addonName": key["addonName"]},
                **key,
                **params,
            )
        retag(r, old, r.attributes["Arn"])

    def delete(self, r: Resource) -> None:
        self.deleted(r, preserve=r.properties.get("PreserveOnDelete"))


@resource_type("AWS::EKS::FargateProfile")
class FargateProfileType(EksType):
    noun = "FargateProfile"
    name_property = "FargateProfileName"

    def create(self, r: Resource) -> None:
        key = {"fargateProfileName": r.generated_name(), **asked(r, "ClusterName", "FargateProfileName")}
        params = asked(r, "PodExecutionRoleArn", "Subnets", "Selectors")
        for selector in params["selectors"]:
            if "labels" in selector:
                selector["labels"] = pairs(selector["labels"])
        write(r, "CreateFargateProfile", **key, **params, tags=r.tags())
        r.physical_id, r.notes["key"] = f"{key['clusterName']}|{key['fargateProfileName']}", key
        r.attributes = {"Arn": self.created(r)["fargateProfileArn"]}

    def update(self, r: Resource, old: Resource) -> None:
        retag(r, old, r.attributes["Arn"])


@resource_type("AWS::EKS::PodIdentityAssociation")
class PodIdentityType(EksType):
    takes = times.OTHER
    _SETTINGS = ("RoleArn", "DisableSessionTags", "TargetRoleArn", "Policy", "WorkloadIdentityConfig")

    def create(self, r: Resource) -> None:
        params = asked(r, "ClusterName", "Namespace", "ServiceAccount", *self._SETTINGS)
        facts = write(r, "CreatePodIdentityAssociation", **params, tags=r.tags())["association"]
        r.physical_id = facts["associationArn"]
        r.notes["key"] = {"clusterName": facts["clusterName"], "associationId": facts["associationId"]}
        r.attributes = {
            "AssociationArn": facts["associationArn"],
            "AssociationId": facts["associationId"],
            "ExternalId": facts["externalId"],
        }

    def update(self, r: Resource, old: Resource) -> None:
        params = {"disableSessionTags": False, "targetRoleArn": "", "policy": "", **asked(r, *self._SETTINGS)}
        write(r, "UpdatePodIdentityAssociation", **r.notes["key"], **params)
        retag(r, old, r.physical_id)

    def delete(self, r: Resource) -> None:
        write(r, "DeletePodIdentityAssociation", **r.notes["key"])


@resource_type("AWS::EKS::IdentityProviderConfig")
class IdentityProviderType(EksType):
    noun = "IdentityProviderConfig"
    name_property = "IdentityProviderConfigName"

    def create(self, r: Resource) -> None:
        cluster, name = (
            r.properties["ClusterName"],
            r.properties.get(self.name_property) or r.generated_name(),
        )
        oidc = {**asked(r, "Oidc").get("oidc", {}), "identityProviderConfigName": name}
        if "requiredClaims" in oidc:
            oidc["requiredClaims"] = pairs(oidc["requiredClaims"])
        updated(r, f"Associate{self.noun}", {"name": cluster}, clusterName=cluster, oidc=oidc, tags=r.tags())
        r.physical_id = f"{name}|{cluster}|oidc"
        r.notes["key"] = {"clusterName": cluster, "identityProviderConfig": {"type": "oidc", "name": name}}
        r.attributes = {"IdentityProviderConfigArn": self.facts(r)["oidc"]["identityProviderConfigArn"]}

    def update(self, r: Resource, old: Resource) -> None:
        retag(r, old, r.attributes["IdentityProviderConfigArn"])

    def delete(self, r: Resource) -> None:
        updated(r, f"Disassociate{self.noun}", {"name": r.properties["ClusterName"]}, **r.notes["key"])


@resource_type("AWS::EKS::Capability")
class CapabilityType(EksType):
    noun = "Capability"
    name_property = "CapabilityName"

    def create(self, r: Resource) -> None:
        key = asked(r, "ClusterName", "CapabilityName")
        params = asked(r, "Type", "RoleArn", "Configuration", "DeletePropagationPolicy")
        r.physical_id = write(r, "CreateCapability", **key, **params, tags=r.tags())["capability"]["arn"]
        r.notes["key"] = key
        facts = self.created(r)
        r.attributes = {
            **{
                name: str(facts[name[0].lower() + name[1:]])
                for name in ("Arn", "Status", "Version", "CreatedAt", "ModifiedAt")
            },
            "Configuration.ArgoCd.ServerUrl": facts["configuration"].get("argoCd", {}).get("serverUrl", ""),
        }

    def update(self, r: Resource, old: Resource) -> None:
        key = r.notes["key"]
        if r.changed(old) - {"Tags"}:
            now, before = (asked(one, "Configuration").get("configuration", {}) for one in (r, old))
            if argo := now.get("argoCd"):
                mappings = argo.get("rbacRoleMappings", [])
                roles = [mapping["role"] for mapping in mappings]
                gone = [m for m in before["argoCd"].get("rbacRoleMappings", []) if m["role"] not in roles]
                now["argoCd"] = {
                    "rbacRoleMappings": {"addOrUpdateRoleMappings": mappings, "removeRoleMappings": gone},
                    "networkAccess": argo.get("networkAccess", {"vpceIds": []}),
                }
            whose = {"name": key["clusterName"], "capabilityName": key["capabilityName"]}
            params = asked(r, "RoleArn", "DeletePropagationPolicy")
            updated(r, "UpdateCapability", whose, **key, **params, configuration=now)
        retag(r, old, r.physical_id)


@resource_type("AWS::EKS::CertificateAuthority")
class CertificateAuthorityType(EksType):
    noun = "CertificateAuthority"

    def create(self, r: Resource) -> None:
        cluster = r.properties["ClusterName"]
        key = write(r, "CreateCertificateAuthority", clusterName=cluster)["certificateAuthority"]["id"]
        r.physical_id = f"{cluster}|{key}"
        r.notes["key"] = {"clusterName": cluster, "certificateAuthorityId": key}
        r.ctx.clock.wait_until(lambda: self.facts(r)["distributionStatus"] != "IN_PROGRESS")
        r.attributes = {name[0].upper() + name[1:]: str(value) for name, value in self.facts(r).items()}

    def delete(self, r: Resource) -> None:
        updated(r, "DeleteCertificateAuthority", {"name": r.properties["ClusterName"]}, **r.notes["key"])
