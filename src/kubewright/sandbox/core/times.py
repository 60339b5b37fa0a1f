"""How long things take on AWS, in modelled seconds.

None was measured by us; docs/sandbox.md has the sources.
"""

from typing import NamedTuple


class Times(NamedTuple):
    create: float
    delete: float


CONTROL_PLANE = Times(540, 240)
CONTROL_PLANE_UPGRADE = 600
CONTROL_PLANE_UPDATE = 60
MANAGED_NODE_GROUP = Times(120, 220)
NAT_GATEWAY = Times(103, 50)
ADDON = Times(15, 5)
INSTANCE_PROFILE = Times(130, 2)
AUTO_SCALING_GROUP = Times(90, 120)
FARGATE_PROFILE = Times(130, 130)
INTERFACE_ENDPOINT = Times(90, 90)
SLOW = Times(16, 2)
"""An IAM role or policy, a VPC, a gateway, an event rule."""
KARPENTER_CONTROLLER = Times(30, 5)
OTHER = Times(2, 2)
STACK_OPERATION = 2
NONE = Times(0, 0)
"""For a resource whose own service takes the time."""
