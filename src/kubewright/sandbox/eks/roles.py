"""IAM roles and users, as EKS sees them."""

from __future__ import annotations

import json
from urllib.parse import unquote

from kubewright.sandbox.core import AwsError, Context, Json
from kubewright.sandbox.eks.state import invalid


def find_role(ctx: Context, arn: str) -> Json | None:
    """None too for a role so new that EKS has not heard of it."""
    if not arn.startswith(ctx.arn("iam", "role/")):
        return None
    try:
        role: Json = ctx.quiet.call("iam", "GetRole", RoleName=arn.rpartition("/")[2])["Role"]
    except AwsError:
        return None
    return None if ctx.host.faults.is_new(role["Arn"]) else role


def trusts(role: Json, service: str) -> bool:
    policy = role["AssumeRolePolicyDocument"]
    statements = (json.loads(unquote(policy)) if isinstance(policy, str) else policy)["Statement"]
    return any(
        statement.get("Effect") == "Allow" and f'"{service}.' in json.dumps(statement.get("Principal"))
        for statement in (statements if isinstance(statements, list) else [statements])
    )


def require_role(ctx: Context, arn: str, service: str, missing: str, untrusting: str = "") -> None:
    """Refuse a role that is not there, or that the service cannot assume."""
    role = find_role(ctx, arn)
    if role is None:
        raise invalid(missing)
    if not trusts(role, service):
        raise invalid(untrusting or missing)


def principal_of(ctx: Context) -> str:
    """The caller as an access entry names it: a session becomes its role."""
    if ":assumed-role/" not in ctx.caller:
        return ctx.caller
    name = ctx.caller.split("/")[1]
    try:
        return str(ctx.quiet.call("iam", "GetRole", RoleName=name)["Role"]["Arn"])
    except AwsError:
        return ctx.arn("iam", f"role/{name}")


def principal_exists(ctx: Context, arn: str) -> bool:
    """Another account's principals cannot be looked up, and are believed."""
    if f":{ctx.account}:" not in arn or arn.endswith(":root") or arn == principal_of(ctx):
        return True
    if ":role/" in arn:
        return (find_role(ctx, arn) or {}).get("Arn") == arn
    try:
        return bool(ctx.quiet.call("iam", "GetUser", UserName=arn.rpartition("/")[2])["User"]["Arn"] == arn)
    except AwsError:
        return False
