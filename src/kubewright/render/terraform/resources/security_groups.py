"""Security groups, with one resource for each rule."""

from __future__ import annotations

from collections.abc import Mapping

from kubewright.blueprint.values import Value
from kubewright.render.terraform.expressions import is_ipv6
from kubewright.render.terraform.live import Live
from kubewright.render.terraform.module import Declared, Module, Source
from kubewright.render.terraform.names import snake
from kubewright.render.terraform.properties import Properties

_GROUP = "aws_security_group"
_INGRESS, _EGRESS = "aws_vpc_security_group_ingress_rule", "aws_vpc_security_group_egress_rule"
_ALL = "-1"
_PEERS = ("cidr_ipv4", "cidr_ipv6", "referenced_security_group_id")


def _group(source: Source) -> None:
    p, live = source.properties, source.live
    name, description = p.take("GroupName"), p.take("GroupDescription")
    # EC2 cannot change a description, and eksctl words some differently.
    found = live.physical.security_groups.get(live.text(source.pointer) or "", {}) if live else {}
    arguments = {
        "name": name,
        "name_prefix": None if name else f"{source.readable_name(_GROUP)}-",
        "description": found.get("Description", description),
        **p.arguments("VpcId"),
    }
    group = source.declare(_GROUP, arguments, tagged=True)
    if not name:
        group.lifecycle["create_before_destroy"] = True
        if found:
            group.ignored.append("name_prefix")
            group.comment = "It keeps the name that it was imported with until it is replaced."
    for rule in p.children("SecurityGroupIngress"):
        stated = _arguments(source.pointer, rule)
        port = stated["from_port"]
        peer = next((str(stated[each]) for each in _PEERS[2:] if isinstance(stated[each], str)), "")
        what = f"port {port} {'ipv6' if stated['cidr_ipv6'] else peer}"
        _declare(source, _INGRESS, stated, f"{group.name}_{snake(what)}")


def _rule(source: Source) -> None:
    type = _INGRESS if source.type.endswith("Ingress") else _EGRESS
    _declare(source, type, _arguments(source.properties.take("GroupId"), source.properties), None)


def _arguments(group: Value, p: Properties) -> dict[str, Value]:
    arguments = {
        "security_group_id": group,
        **p.arguments("Description", cidr_ipv4="CidrIp", cidr_ipv6="CidrIpv6"),
        "referenced_security_group_id": p.take("SourceSecurityGroupId")
        or p.take("DestinationSecurityGroupId"),
        **p.arguments("IpProtocol", "FromPort", "ToPort"),
    }
    return arguments | ({"from_port": None, "to_port": None} if arguments["ip_protocol"] == _ALL else {})


def _declare(source: Source, type: str, arguments: dict[str, Value], name: str | None) -> Declared:
    found = _live_rule(source.live, type, arguments) if source.live else None
    if found:
        arguments["description"] = found.get("Description") or None
    return source.declare(type, arguments, import_id=found["SecurityGroupRuleId"] if found else "", name=name)


def _live_rule(live: Live, type: str, arguments: Mapping[str, Value]) -> Mapping[str, str] | None:
    """CloudFormation has no id for a rule that stands within its group, so each is found by what it says."""
    peer = next(live.text(arguments[name]) for name in _PEERS if arguments.get(name))
    wanted = (type == _EGRESS, arguments["ip_protocol"], arguments.get("from_port"), arguments.get("to_port"))
    for rule in live.physical.rules.get(live.text(arguments["security_group_id"]) or "", ()):
        ports = (None, None) if rule["IpProtocol"] == _ALL else (rule.get("FromPort"), rule.get("ToPort"))
        peers = (
            rule.get("CidrIpv4"),
            rule.get("CidrIpv6"),
            rule.get("ReferencedGroupInfo", {}).get("GroupId"),
        )
        if (rule["IsEgress"], rule["IpProtocol"], *ports) == wanted and peer and peer in peers:
            return rule
    return None


def add_default_egress(module: Module) -> None:
    """EC2 lets a new group reach anywhere. CloudFormation keeps that until the group has an egress rule of
    its own, but Terraform always takes it away, so here it has to be stated."""
    rules: dict[Declared | None, list[Declared]] = {}
    for rule in module.of(_EGRESS):
        rules.setdefault(module.target(rule.arguments["security_group_id"]), []).append(rule)
    ipv6 = _has_ipv6(module)
    added = {}
    for group in module.of(_GROUP):
        own, live = rules.get(group, []), module.live
        for peer, anywhere, suffix in (("cidr_ipv4", "0.0.0.0/0", ""), ("cidr_ipv6", "::/0", "_ipv6")):
            arguments: dict[str, Value] = {
                "security_group_id": group.source.pointer,
                peer: anywhere,
                "ip_protocol": _ALL,
            }
            if live:
                stated = any(rule.arguments.get(peer) == anywhere for rule in own)
                needed = not stated and _live_rule(live, _EGRESS, arguments) is not None
            else:
                needed = not own and (ipv6 or not suffix)
            if needed:
                added[_declare(group.source, _EGRESS, arguments, f"{group.name}_outward{suffix}")] = group
    # Each stands after its group in the file.
    place = {resource: index for index, resource in enumerate(module.resources)}
    module.resources.sort(key=lambda resource: place[added.get(resource, resource)])


def _has_ipv6(module: Module) -> bool:
    return is_ipv6(module) or any(each.arguments.get("ipv6_cidr_block") for each in module.of("aws_subnet"))


TYPES = {
    "AWS::EC2::SecurityGroup": _group,
    "AWS::EC2::SecurityGroupIngress": _rule,
    "AWS::EC2::SecurityGroupEgress": _rule,
}
