"""Karpenter, which starts nodes for pods that have none."""

from kubewright.config.model import (
    Model,
    optional,
    required,
)


class Karpenter(Model):
    """Karpenter's installation."""

    version: str = required("Its version.")
    create_service_account: bool | None = optional(
        "Whether the controller's service account is made along with its role."
    )
    default_instance_profile: str | None = optional("An existing instance profile for its nodes.")
    with_spot_interruption_queue: bool | None = optional("Make the queue that warns of interruptions.")
