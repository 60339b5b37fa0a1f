"""Who may use the cluster: access entries, identity providers and `aws-auth`."""

from __future__ import annotations

from kubewright.blueprint.values import Symbol, Value, text
from kubewright.render.terraform.hcl import nested
from kubewright.render.terraform.module import Source
from kubewright.render.terraform.properties import Properties

_ASSOCIATION = "aws_eks_access_policy_association"


def _entry(source: Source) -> None:
    p = source.properties
    principal = p.take("PrincipalArn")
    arguments = {
        **source.cluster(),
        "principal_arn": principal,
        **p.arguments("Type", "KubernetesGroups", user_name="Username"),
    }
    id = text(f"{source.module.blueprint.name}:", principal)
    entry = source.declare("aws_eks_access_entry", arguments, import_id=id, tagged=True)
    for policy in p.children("AccessPolicies"):
        _associate(source, policy, principal, entry.attribute("principal_arn"))


def _association(source: Source) -> None:
    principal = source.properties.take("PrincipalArn")
    _associate(source, source.properties, principal, principal)


def _associate(source: Source, policy: Properties, principal: str | Symbol, reference: Value) -> None:
    arn = policy.take("PolicyArn")
    source.declare(
        _ASSOCIATION,
        {**source.cluster(), "principal_arn": reference, "policy_arn": arn},
        policy.block("AccessScope", "Type", "Namespaces"),
        import_id=text(f"{source.module.blueprint.name}#", principal, f"#{arn}"),
        name=source.label(
            "aws_eks_access_entry", arn.rpartition("/")[2].removeprefix("AmazonEKS").removesuffix("Policy")
        ),
    )


def _identity_provider(source: Source) -> None:
    p = source.properties
    p.accept("Type", "oidc")
    name, oidc = p.take("IdentityProviderConfigName"), p.child("Oidc")
    settings = {
        "identity_provider_config_name": name,
        **oidc.arguments(
            "IssuerUrl", "ClientId", "UsernameClaim", "UsernamePrefix", "GroupsClaim", "GroupsPrefix"
        ),
        "required_claims": oidc.pairs("RequiredClaims") or None,
    }
    type, id = "aws_eks_identity_provider_config", f"{source.module.blueprint.name}:{name}"
    source.declare(type, source.cluster(), nested("oidc", settings), import_id=id, tagged=True)


def _aws_auth_mapping(source: Source) -> None:
    p, data = source.properties, source.module.aws_auth
    if account := p.take("Account"):
        data.setdefault("mapAccounts", []).append(account)
        return
    arn = p.take("Arn")
    is_user = isinstance(arn, str) and (":user/" in arn or arn.endswith(":root"))
    entry = {"userarn" if is_user else "rolearn": arn, **p.arguments("Username", "Groups")}
    data.setdefault("mapUsers" if is_user else "mapRoles", []).append(entry)


TYPES = {
    "AWS::EKS::AccessEntry": _entry,
    "AWS::EKS::IdentityProviderConfig": _identity_provider,
    "Kubewright::EKS::AccessPolicyAssociation": _association,
    "Kubewright::Kubernetes::AwsAuthMapping": _aws_auth_mapping,
}
