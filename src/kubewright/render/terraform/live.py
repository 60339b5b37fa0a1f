"""The cluster that a module is to import."""

from __future__ import annotations

from dataclasses import dataclass

from kubewright.blueprint.values import ClusterFact, Ref, Symbol, Value
from kubewright.render.cloudformation import Lookup, Writer
from kubewright.render.terraform.pointers import Pointer
from kubewright.snapshot.types import Deployed, Physical

_NAMED_BY_ID = ("AWS::EC2::VPC", "AWS::EC2::Subnet", "AWS::EC2::SecurityGroup")


@dataclass(frozen=True)
class Live:
    deployed: Deployed
    physical: Physical
    facts: Lookup
    """Knows the account and the control plane."""

    def id_of(self, key: str, id: str) -> str | None:
        found = self.physical.resources.get(key, {}).get(id)
        return found.physical_id if found else None

    def network(self) -> dict[str, Pointer]:
        return {
            resource.physical_id: Pointer(stack, id)
            for stack, resources in self.physical.resources.items()
            for id, resource in resources.items()
            if resource.type in _NAMED_BY_ID and resource.physical_id
        }

    def text(self, value: Value) -> str | None:
        """None if something that it refers to does not exist."""
        written = Writer(self._known).write(value)
        return written if isinstance(written, str) else None

    def _known(self, symbol: Symbol) -> str | Symbol | None:
        if not isinstance(symbol, Pointer):
            return self.facts(symbol)
        found = self.id_of(symbol.key, symbol.id)
        match symbol.attribute:
            case "Arn":
                found = self.physical.role_arns.get(found or "")
            case "AllocationId":
                found = self.physical.allocations.get(found or "", found)
            case "ClusterSecurityGroupId":
                return ClusterFact("security_group")
        return found or Ref(symbol.id)
