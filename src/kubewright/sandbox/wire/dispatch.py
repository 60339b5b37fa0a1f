"""Finds who is calling which operation, and answers in the caller's format."""

from __future__ import annotations

import logging
import re
from urllib.parse import unquote

from moto.core.routing import get_service_router

from kubewright.sandbox.core import AwsError, Context, models, moto_bridge
from kubewright.sandbox.core.account import Account
from kubewright.sandbox.core.errors import not_modelled
from kubewright.sandbox.core.faults import Dropped
from kubewright.sandbox.wire import documents, query
from kubewright.sandbox.wire.message import Reply, Request

log = logging.getLogger(__name__)
_SCOPE = re.compile(r"Credential=([^/]*)/\d+/([^/]*)/([^/]+)/")
_BY_SIGNING_NAME = {
    "elasticloadbalancing": "elbv2",
    "states": "stepfunctions",
    "servicequotas": "service-quotas",
    "tagging": "resourcegroupstaggingapi",
}


def _is_form(request: Request) -> bool:
    return "x-www-form-urlencoded" in request.headers.get("content-type", "") or "Action=" in request.query


def answer(account: Account, request: Request) -> Reply:
    """Signatures are read for their scope, and not verified."""
    scope = _SCOPE.search(request.headers.get("authorization") or unquote(request.query))
    key, region, signed = scope.groups() if scope else ("", "us-east-1", "sts" if _is_form(request) else "s3")
    service = _BY_SIGNING_NAME.get(signed, signed)
    if service == "elbv2" and b"Version=2012-06-01" in request.body:
        service = "elb"
    ctx = account.context("us-east-1" if region == "aws-global" else region, key)
    try:
        if not account.serves(service):
            raise not_modelled(f"the service {service}")
        if service in moto_bridge.UNPARSED:
            return _forward(account, ctx, service, request)
        return _answer(account, ctx, service, request)
    except AwsError as error:
        return _refusal(account, service, request, error)
    except Dropped:
        raise
    except Exception as error:
        log.exception("%s %s of %s failed: %.300r", request.method, request.path, service, request.body)
        # Not a 5xx, which the caller would retry for minutes.
        bug = AwsError("SandboxError", f"The sandbox failed: {error!r}. See {account.directory}/log.", 400)
        return _refusal(account, service, request, bug)


def _answer(account: Account, ctx: Context, service: str, request: Request) -> Reply:
    is_form = _is_form(request)
    try:
        if is_form:
            fields = query.form(request)
            operation = models.operation_model(service, fields.get("Action", ""))
            params = query.read(operation, fields)
        else:
            operation, params = documents.read(service, request)
    except (ValueError, TypeError, AttributeError, KeyError) as error:
        raise AwsError("SerializationException", f"The request cannot be read: {error}", 400) from None
    reply = account.answer(ctx, service, operation.name, params)
    return query.write(operation, reply) if is_form else documents.write(request, operation, reply)


def _forward(account: Account, ctx: Context, service: str, request: Request) -> Reply:
    target = f"{request.path}?{request.query}" if request.query else request.path
    sent = moto_bridge.request(ctx, service, request.method, target, request.headers, request.body)
    try:
        operation, params = get_service_router(service).match(sent)
    except Exception:
        raise not_modelled(f"{request.method} {request.path} of {service}") from None

    def work() -> Reply:
        with ctx.locked():
            return Reply(*moto_bridge.forward(service, sent))

    return account.admit(ctx, service, str(operation.name), dict(params), work)


def _refusal(account: Account, service: str, request: Request, error: AwsError) -> Reply:
    known = account.serves(service)
    shape = models.error_shape(service, error.code) if known else None
    status = error.status or (shape.metadata.get("error", {}).get("httpStatusCode", 400) if shape else 400)
    if _is_form(request) or service in moto_bridge.UNPARSED:
        return query.write_error(service, error, status)
    return documents.write_error(service, request, error, status, known)
