"""Elastic Fabric Adapters: one on each of a node's network cards."""

from __future__ import annotations

import re
from collections.abc import Sequence

from kubewright.blueprint.nodes.group import Group
from kubewright.blueprint.values import Value

# From EC2's DescribeInstanceTypes, for a build with no account. Other types have one card.
_CARDS = {
    32: r"p5e?\.48xlarge",
    18: r"p7-rubin\.48xlarge",
    17: r"p6-b300\.48xlarge",
    16: r"(p5en|trn2u?|trn3)\.48xlarge|trn1n\.32xlarge",
    8: r"p6-b200\.48xlarge|trn1\.32xlarge",
    4: r"g[67]e\.48xlarge|(p4de?|dl1)\.24xlarge",
    2: r"[cmr]6id?n\.(32xlarge|metal)|([cmr]8g[bn]|i7ie|i8ge|i9ge?)\.(48xlarge|metal-48xl)"
    r"|[cmr]8id?[bn]\.(96xlarge|metal-96xl)|g[67]e\.24xlarge|g7\.(48xlarge|metal)|(hpc6id|hpc[78]a|u7in-\w+)\..*",
}


def network_interfaces(group: Group, security_groups: Sequence[Value]) -> list[Value]:
    efa = group.spec.efa_enabled
    cards = min((_cards(group, name) for name in group.instance_types), default=1) if efa else 1
    return [
        {
            "NetworkCardIndex": card,
            "DeviceIndex": min(card, 1),
            "InterfaceType": "efa" if efa else None,
            "Groups": security_groups,
        }
        for card in range(cards)
    ]


def _cards(group: Group, instance_type: str) -> int:
    known = group.snapshot.catalog.instance_types.get(instance_type)
    if known is None:
        return next((cards for cards, names in _CARDS.items() if re.fullmatch(names, instance_type)), 1)
    if not known.efa:
        raise group.error(
            "efaEnabled", f"is set, but {instance_type} has no EFA.", "Use a type that has one."
        )
    return known.network_cards
