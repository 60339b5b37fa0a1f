"""What differs between AWS's partitions."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Partition:
    name: str
    dns_suffix: str = "amazonaws.com"
    ec2_principal: str = "ec2.amazonaws.com"
    own_endpoint_prefix: frozenset[str] = frozenset()
    """The services whose VPC endpoints are named after this partition's domain, not `com.amazonaws`."""

    def arn(self, rest: str) -> str:
        """`rest` is what follows the partition, such as `route53:::change/*`."""
        return f"arn:{self.name}:{rest}"

    def policy(self, name: str) -> str:
        """The ARN of a policy that AWS manages."""
        return self.arn(f"iam::aws:policy/{name}")

    def endpoint_service(self, region: str, service: str) -> str:
        domain = self.dns_suffix if service in self.own_endpoint_prefix else "amazonaws.com"
        return ".".join([*reversed(domain.split(".")), region, service])


_REGISTRY = frozenset({"ecr.api", "ecr.dkr"})
_ISOLATED = _REGISTRY | {"ec2", "autoscaling"}
_CHINA = _REGISTRY | {"ec2", "sts", "cloudformation", "eks", "eks-auth", "sqs"}

_PARTITIONS = {
    partition.name: partition
    for partition in (
        Partition("aws-cn", "amazonaws.com.cn", "ec2.amazonaws.com.cn", _CHINA),
        Partition("aws-iso", "c2s.ic.gov", "ec2.c2s.ic.gov", _ISOLATED),
        Partition("aws-iso-b", "sc2s.sgov.gov", "ec2.sc2s.sgov.gov", _ISOLATED),
        Partition("aws-iso-e", "cloud.adc-e.uk", own_endpoint_prefix=_REGISTRY),
        Partition("aws-iso-f", "csp.hci.ic.gov", own_endpoint_prefix=_REGISTRY),
        Partition("aws-eusc", "amazonaws.eu"),
    )
}


def partition_named(name: str) -> Partition:
    return _PARTITIONS.get(name) or Partition(name)
