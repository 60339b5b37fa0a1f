"""Where a cluster stands: its VPC's range, its zones, and the subnets that follow from them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from ipaddress import IPv4Network
from itertools import combinations

from kubewright.errors import Finding, InvalidConfig
from kubewright.kops.model import KopsCluster

_EXTRA_BITS = 8
_SMALLEST_PREFIX = 28


@dataclass(frozen=True)
class Site:
    region: str
    cidr: str
    zones: tuple[str, ...]
    gateways: Mapping[str, str]
    """The NAT gateway of each zone."""
    images: Mapping[str, str] = field(default_factory=dict)
    """The newest image, by architecture. Empty if none was looked for."""


@dataclass(frozen=True)
class Subnet:
    role: str
    zone: str
    cidr: IPv4Network
    field: str
    """The net number that places it."""

    @property
    def name(self) -> str:
        return f"{self.role}-{self.zone}"


def offline_site(config: KopsCluster, region: str) -> Site:
    """A listed gateway's zone is known only to the account, so each zone then gets a variable."""
    vpc = config.vpc
    absent = [
        name for name, value in (("vpc.cidr", vpc.cidr), ("vpc.zones", stated_zones(config))) if not value
    ]
    if absent:
        fix = "State it, or drop --offline."
        raise InvalidConfig(
            config.finding("needs-account", name, f"Without {name} the subnets are not known offline.", fix)
            for name in absent
        )
    zones = stated_zones(config)
    variables = {zone: f"${{NAT_GATEWAY_{zone.upper().replace('-', '_')}}}" for zone in zones}
    by_zone = vpc.nat_gateways if isinstance(vpc.nat_gateways, Mapping) else variables
    return Site(region, vpc.cidr or "", zones, by_zone)


def stated_zones(config: KopsCluster) -> tuple[str, ...]:
    gateways = config.vpc.nat_gateways
    return config.vpc.zones or (tuple(sorted(gateways)) if isinstance(gateways, Mapping) else ())


def gateway_ids(config: KopsCluster) -> Sequence[str]:
    gateways = config.vpc.nat_gateways
    return list(gateways.values() if isinstance(gateways, Mapping) else gateways)


def subnets(config: KopsCluster, site: Site) -> list[Subnet]:
    """Raises `InvalidConfig` rather than give subnets that overlap or leave the VPC."""
    vpc = IPv4Network(site.cidr)
    if vpc.prefixlen + _EXTRA_BITS > _SMALLEST_PREFIX:
        message = f"The VPC's range {vpc} is too small: a 256th of it is less than AWS allows for a subnet."
        raise InvalidConfig([config.finding("vpc-too-small", "vpc.cidr", message, "Use a /20 or larger.")])
    ranges = list(vpc.subnets(_EXTRA_BITS))
    count = len(site.zones)
    sets = (
        ("master", "controlPlane.netNumber", config.control_plane.net_number),
        ("worker", "workers.netNumber", config.workers.net_number),
        ("utility", "vpc.utilityNetNumber", config.vpc.utility_net_number),
    )
    faults: list[Finding] = []
    for _, path, first in sets:
        if first + count > len(ranges):
            message = f"{path} is {first}, so the last of its {count} subnets would lie outside {vpc}."
            faults.append(
                config.finding("subnet-outside", path, message, f"Use {len(ranges) - count} or less.")
            )
    for (_, other, start), (_, path, first) in combinations(sets, 2):
        if abs(first - start) < count:
            message = (
                f"{path} ({first}) and {other} ({start}) both give the subnet {ranges[max(first, start)]}."
            )
            fix = f"Keep them at least {count} apart: there is a subnet for each zone."
            faults.append(config.finding("subnet-overlap", path, message, fix))
    if faults:
        raise InvalidConfig(faults)
    return [
        Subnet(role, zone, ranges[first + position], path)
        for role, path, first in sets
        for position, zone in enumerate(site.zones)
    ]
