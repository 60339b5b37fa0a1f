"""Numbers for the logical ids of rules and routes that come from a list of ranges."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import count

from kubewright.blueprint.context import Context
from kubewright.blueprint.subnets import normal_range


def numbered(ctx: Context, prefix: str, property: str, ranges: Iterable[str]) -> dict[str, int]:
    """Each range with the number that follows `prefix` in its ids. `property` holds the range.

    A range keeps the number that it was deployed under. Were numbers to follow the list's order, an edit
    would have CloudFormation create a rule or route that exists still, which EC2 refuses.
    """
    stack = ctx.deployed_cluster_stack
    resources = stack.template.get("Resources", {}) if stack else {}
    deployed = {
        resource["Properties"].get(property): int(match[1])
        for id, resource in resources.items()
        if (match := re.match(rf"{prefix}(\d+)", id))
    }
    free = (number for number in count() if number not in deployed.values())
    return {
        cidr: deployed[cidr] if cidr in deployed else next(free)
        for cidr in dict.fromkeys(map(normal_range, ranges))
    }
