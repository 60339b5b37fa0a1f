"""Address ranges: their form, their size, and that none lies on another."""

from __future__ import annotations

from collections.abc import Iterator
from ipaddress import IPv4Network, ip_network
from itertools import combinations, product

from kubewright.checks.subject import Stated, Subject
from kubewright.checks.subnets import DEFAULT_VPC, existing_vpc, ipv4, makes_vpc, places_of
from kubewright.errors import Finding

Range = tuple[str, IPv4Network]

_SERVICES = "kubernetesNetworkConfig.serviceIPv4CIDR"
_PRIVATE = tuple(map(IPv4Network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")))
_SHARED = IPv4Network("100.64.0.0/10")


def check(subject: Subject) -> Iterator[Finding]:
    ranges: list[Range] = []
    for each in subject.stated:
        if each.key.lower().endswith(("cidr", "cidrs")):
            yield from _form(subject, each)
            if network := ipv4(each.value):
                ranges.append((each.path, network))

    def under(prefix: str) -> list[Range]:
        return [(path, network) for path, network in ranges if path.startswith(prefix)]

    services, remote, subnets = under(_SERVICES), under("remoteNetworkConfig."), under("vpc.subnets.")
    vpc = _vpc_ranges(subject, under("vpc.cidr"))
    yield from _overlaps(subject, [*product(vpc, services + remote), *combinations(services + remote, 2)])
    yield from _sizes(subject, services, 12, 24, "EKS")
    yield from _sizes(subject, remote, 8, 32, "EKS")
    if subject.is_new and makes_vpc(subject):
        yield from _sizes(subject, under("vpc.cidr"), 16, 24, "the split into subnets")
        yield from _sizes(subject, subnets, 16, 28, "EC2")
        yield from _overlaps(subject, list(combinations(subnets, 2)))
        for (path, network), (_, whole) in product(subnets, vpc):
            if not network.subnet_of(whole):
                cause = f"is {network}, which is outside the VPC's {whole}."
                yield subject.finding(
                    "cidr-range", path, cause, "Choose a range inside it, or change vpc.cidr."
                )
    for path, network in services + remote:
        if not any(network.subnet_of(block) for block in (*_PRIVATE, _SHARED)):
            fix = "Choose one inside 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16."
            yield subject.finding("cidr-range", path, f"is {network}, which is not a private range.", fix)
    for path, network in under("vpc.publicAccessCIDRs"):
        if any(network.subnet_of(block) for block in _PRIVATE):
            cause = f"is {network}, a private range, from which the public endpoint is never reached."
            yield subject.finding(
                "cidr-range", path, cause, "Name your public addresses, or use privateAccess."
            )


def _form(subject: Subject, each: Stated) -> Iterator[Finding]:
    families = (6,) if "ipv6" in each.key.lower() else (4, 6) if each.key == "publicAccessCIDRs" else (4,)
    try:
        valid = (
            each.value.partition("/")[2].isdigit()
            and ip_network(each.value, strict=False).version in families
        )
    except ValueError:
        valid = False
    if not valid:
        example = "10.0.0.0/16, or 203.0.113.7/32 for one address" if 4 in families else "2001:db8::/56"
        cause = f"is {each.value!r}, which is not an IPv{families[0]} range."
        yield subject.finding("invalid-cidr", each.path, cause, f"Write it like {example}.")


def _vpc_ranges(subject: Subject, stated: list[Range]) -> list[Range]:
    if found := existing_vpc(subject, places_of(subject)):
        return [(found.id, network) for network in map(ipv4, found.cidrs) if network]
    if stated or subject.config.vpc.cidr or not (subject.is_new and makes_vpc(subject)):
        return stated
    return [("the default vpc.cidr", DEFAULT_VPC)]


def _overlaps(subject: Subject, pairs: list[tuple[Range, Range]]) -> Iterator[Finding]:
    for (other_path, other), (path, network) in pairs:
        if network.overlaps(other):
            cause = f"is {network}, which overlaps {other} of {other_path}."
            yield subject.finding("cidr-overlap", path, cause, "Choose ranges that lie apart.")


def _sizes(
    subject: Subject, ranges: list[Range], widest: int, narrowest: int, judge: str
) -> Iterator[Finding]:
    for path, network in ranges:
        if not widest <= network.prefixlen <= narrowest:
            cause = f"is {network}, too {'large' if network.prefixlen < widest else 'small'} for {judge}."
            yield subject.finding("cidr-size", path, cause, f"Use a /{widest} to a /{narrowest}.")
