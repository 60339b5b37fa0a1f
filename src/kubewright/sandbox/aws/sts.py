"""Who holds which key."""

from __future__ import annotations

import base64
import hashlib
import secrets
from datetime import timedelta
from typing import Any

from kubewright.sandbox.core import AwsError, Context, Host, Json, Service, control, operation


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def trusts(ctx: Context, role_arn: str, kind: str, *principals: str) -> bool:
    """Whether the role exists, IAM's delay is over, and its trust policy names one of these.

    Conditions are not read.
    """
    try:
        role = ctx.quiet.call("iam", "GetRole", RoleName=role_arn.rpartition("/")[2])["Role"]
    except AwsError:
        return False
    named = [
        str(name)
        for statement in _listed(role["AssumeRolePolicyDocument"]["Statement"])
        if statement.get("Effect") == "Allow" and isinstance(statement.get("Principal"), dict)
        for name in _listed(statement["Principal"].get(kind, []))
    ]
    known = {"*", *map(_without_path, principals)} & set(map(_without_path, named))
    return role["Arn"] == role_arn and bool(known) and not ctx.host.faults.is_new(role_arn)


def _without_path(arn: str) -> str:
    """A session's ARN has its role's name and no path, so that is what they can be compared by."""
    head, *names = arn.split("/")
    if head.endswith(":assumed-role"):
        return f"{head.replace(':sts:', ':iam:').replace('assumed-', '')}/{names[0]}"
    return f"{head}/{names[-1]}" if names else head


def session_arn(ctx: Context, role_arn: str, session: str) -> str:
    return ctx.arn("sts", f"assumed-role/{role_arn.rpartition('/')[2]}/{session}")


def new_keys(host: Host, caller: str) -> Json:
    key = "ASIA" + base64.b32encode(secrets.token_bytes(10)).decode()
    host.callers[key] = caller
    return {
        "AccessKeyId": key,
        "SecretAccessKey": secrets.token_hex(20),
        "SessionToken": secrets.token_hex(40),
    }


def key_variables(keys: Json) -> dict[str, str]:
    return {
        "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
        "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
        "AWS_SESSION_TOKEN": keys["SessionToken"],
    }


class Sts(Service):
    name = "sts"

    @control
    def credentials(self, caller: str) -> Json:
        return key_variables(new_keys(self.host, caller))

    @operation
    def get_caller_identity(self, ctx: Context, params: Json) -> Json:
        return {"Account": ctx.account, "Arn": ctx.caller, "UserId": _user_id(ctx.caller)}

    @operation
    def assume_role(self, ctx: Context, params: Json) -> Json:
        role = params["RoleArn"]
        if not trusts(ctx, role, "AWS", ctx.caller, ctx.account, ctx.arn("iam", "root")):
            message = f"User: {ctx.caller} is not authorized to perform: sts:AssumeRole on resource: {role}"
            raise AwsError("AccessDenied", message, 403)
        arn = session_arn(ctx, role, params["RoleSessionName"])
        expiration = ctx.clock.now() + timedelta(seconds=params.get("DurationSeconds", 3600))
        return {
            "Credentials": new_keys(self.host, arn) | {"Expiration": expiration},
            "AssumedRoleUser": {"Arn": arn, "AssumedRoleId": _user_id(arn)},
        }


def _user_id(arn: str) -> str:
    digest = base64.b32encode(hashlib.sha256(_without_path(arn).encode()).digest()).decode()[:17]
    return f"AROA{digest}:{arn.rpartition('/')[2]}" if ":assumed-role/" in arn else f"AIDA{digest}"
