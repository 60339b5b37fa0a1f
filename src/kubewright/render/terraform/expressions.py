"""The blueprint's symbols as Terraform expressions."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from kubewright.blueprint.values import (
    AccountId,
    Base64,
    Cidr,
    ClusterFact,
    FactName,
    Image,
    Join,
    Parameter,
    Select,
    Split,
    Symbol,
    Text,
    Value,
    text,
)
from kubewright.blueprint.zones import REFUSED_BY_EKS
from kubewright.render.terraform.hcl import Block, Call, Code, call
from kubewright.render.terraform.module import CLUSTER, Module
from kubewright.render.terraform.names import snake
from kubewright.render.terraform.pointers import Pointer

_REFS = {
    "aws_eks_cluster": "name",
    "aws_iam_role": "name",
    "aws_iam_instance_profile": "name",
    "aws_iam_policy": "arn",
    "aws_placement_group": "name",
    "aws_sqs_queue": "url",
}
_FACTS = {
    "arn": "arn",
    "id": "cluster_id",
    "endpoint": "endpoint",
    "certificate_authority": "certificate_authority[0].data",
    "security_group": "vpc_config[0].cluster_security_group_id",
}
_ATTRIBUTES = {
    **dict.fromkeys(("Arn", "TrustAnchorArn", "ProfileArn"), "arn"),
    "AllocationId": "allocation_id",
    "LatestVersionNumber": "latest_version",
    "Endpoint": _FACTS["endpoint"],
    "CertificateAuthorityData": _FACTS["certificate_authority"],
    "ClusterSecurityGroupId": _FACTS["security_group"],
}
_AMAZONS_IPV6_PREFIX = 56


class Expressions:
    """Declares each variable, local and data source when it is first used, so that none is left unused."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._known: dict[Symbol, Value] = {}
        self._zones = 0

    def of(self, value: Value) -> Any:
        match value:
            case None | str() | int() | float() | Code():
                return value
            case Parameter() | ClusterFact() | Image():
                if value not in self._known:
                    self._known[value] = self._symbol(value)
                return self._known[value]
            case Symbol():
                return self._symbol(value)
            case Mapping():
                return {self.of(key): self.of(item) for key, item in value.items()}
        return [self.of(item) for item in value]

    def _symbol(self, symbol: Symbol) -> Value:
        module = self._module
        match symbol:
            case Pointer(key, id, attribute):
                target = module.by_pointer[key, id]
                return target.attribute(_ATTRIBUTES[attribute] if attribute else _REFS.get(target.type, "id"))
            case Call(function, arguments, index):
                return Call(function, tuple(self.of(arguments)), index)
            case Text(parts):
                return text(*self.of(parts))
            case ClusterFact(name):
                return self._fact(name)
            case AccountId():
                return Code(module.read("aws_caller_identity", "current", {}) + ".account_id")
            case Image(parameter):
                words = re.sub(r"^/aws/service/(eks/optimized-ami/)?|/(recommended|latest)/.*", "", parameter)
                source = module.read("aws_ssm_parameter", f"image_{snake(words)}", {"name": parameter})
                return Code(f"{source}.insecure_value")
            case Parameter(name, description, kind):
                type = Code("list(string)" if "List" in kind else "string")
                if re.fullmatch(r"AvailabilityZone\d+", name):
                    return self._zone(snake(name), description)
                return module.variable(snake(name), f"{description}.", type)
            case Select(index, Cidr(Select(0, Pointer() as vpc), _, host_bits)):
                return self._ipv6_subnet(vpc, 128 - host_bits, index)
            case Select(index, Split(separator, whole)):
                return Call("split", (separator, self.of(whole)), index)
            case Select(index, items):
                return call("element", self.of(items), index)
            case Split(separator, whole):
                return call("split", separator, self.of(whole))
            case Join(separator, items):
                return call("join", separator, self.of(items))
            case Base64(plain):
                return call("base64encode", self.of(plain))
        raise TypeError(f"Terraform has no form for {symbol!r}")

    def _fact(self, name: FactName) -> Value:
        module = self._module
        provider = next(iter(module.of("aws_iam_openid_connect_provider")), None)
        match name:
            case "oidc_provider_arn" if provider:
                return provider.attribute("arn")
            case "oidc_provider_arn":
                url = self.of(text("https://", ClusterFact("oidc_issuer")))
                return Code(module.read("aws_iam_openid_connect_provider", "this", {"url": url}) + ".arn")
            case "oidc_issuer":
                # IAM names an issuer without its scheme and port.
                url = Code(f"{CLUSTER}.identity[0].oidc[0].issuer")
                return module.local(name, call("replace", url, "/^https://|:[0-9]+/", ""))
            case "service_cidr":
                family = 6 if is_ipv6(module) else 4
                return Code(f"{CLUSTER}.kubernetes_network_config[0].service_ipv{family}_cidr")
            case "cluster_dns":
                return module.local(name, call("cidrhost", self.of(ClusterFact("service_cidr")), 10))
        return Code(f"{CLUSTER}.{_FACTS[name]}")

    def _zone(self, name: str, description: str) -> Code:
        """With no account to ask at export, the module asks, so that it applies with no input."""
        module = self._module
        zones = (subnet.arguments["availability_zone"] for subnet in module.of("aws_subnet"))
        arguments: dict[str, Value] = {
            "exclude_names": sorted({zone for zone in zones if isinstance(zone, str)}) or None,
            "exclude_zone_ids": list(REFUSED_BY_EKS),
        }
        regional = Block("filter", (), {"name": "zone-type", "values": ["availability-zone"]})
        source = module.read("aws_availability_zones", "for_eks", arguments, regional)
        meaning = (
            f"{description}. By default, the next by name. A change replaces the cluster's subnets there."
        )
        stated = module.variable(name, meaning, Code("string"), Code("null"))
        self._zones += 1
        return module.local(name, call("coalesce", stated, Code(f"{source}.names[{self._zones - 1}]")))

    def _ipv6_subnet(self, vpc: Pointer, prefix: int, index: int) -> Call:
        own = self._module.of("aws_vpc_ipv6_cidr_block_association")
        block = (own[0] if own else self._module.by_pointer[vpc.key, vpc.id]).attribute("ipv6_cidr_block")
        bits = Code(f'{prefix} - split("/", {block.source})[1]') if own else prefix - _AMAZONS_IPV6_PREFIX
        return call("cidrsubnet", block, bits, index)


def is_ipv6(module: Module) -> bool:
    return any(block.arguments.get("ip_family") == "ipv6" for block in module.of("aws_eks_cluster")[0].blocks)
