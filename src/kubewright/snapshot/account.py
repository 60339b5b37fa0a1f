"""Whose account this is, and who is calling."""

from __future__ import annotations

from kubewright.clients.aws import Aws, unless_absent
from kubewright.clients.explain import DENIED
from kubewright.snapshot.types import Account


def read_account(aws: Aws) -> Account:
    principal = aws.identity["Arn"]
    _, partition, _, _, account, resource = principal.split(":", 5)
    filed_under = principal
    if resource.startswith("assumed-role/"):
        # STS leaves out the role's path, which SSO roles have and access entries need.
        name = resource.split("/")[1]
        role = unless_absent(lambda: aws.iam.get_role(RoleName=name), "NoSuchEntity", *DENIED)
        filed_under = role["Role"]["Arn"] if role else f"arn:{partition}:iam::{account}:role/{name}"
    return Account(aws.region, partition, aws.identity["Account"], principal, filed_under)
