"""The JSON, REST-JSON and CBOR protocols."""

from __future__ import annotations

import base64
import json
import re
from datetime import UTC
from functools import cache
from typing import Any
from urllib.parse import parse_qs, unquote

from botocore.utils import parse_timestamp
from moto.core import cbor

from kubewright.sandbox.core import AwsError, Json
from kubewright.sandbox.core.models import Model, Shape, error_shape, operation_model, service_model
from kubewright.sandbox.wire.message import Reply, Request

_CBOR = {"Content-Type": "application/cbor", "smithy-protocol": "rpc-v2-cbor"}


def _is_cbor(request: Request) -> bool:
    return request.headers.get("smithy-protocol") == "rpc-v2-cbor"


def read(service: str, request: Request) -> tuple[Model, Json]:
    if _is_cbor(request):
        operation = operation_model(service, request.path.rpartition("/")[2])
        document = cbor.loads(request.body) if request.body else {}
    elif "x-amz-target" in request.headers:
        operation = operation_model(service, request.headers["x-amz-target"].rpartition(".")[2])
        document = json.loads(request.body or "{}")
    else:
        return _read_rest(service, request)
    return operation, _read(operation.input_shape, document) if operation.input_shape else {}


@cache
def _routes(service: str) -> list[tuple[str, re.Pattern[str], str]]:
    routes = []
    for name in service_model(service).operation_names:
        http = operation_model(service, name).http
        path = http["requestUri"].partition("?")[0].rstrip("/")
        pattern = re.sub(r"\{(\w+)(\+?)\}", lambda m: f"(?P<{m[1]}>{'.+' if m[2] else '[^/]+'})", path)
        routes.append((http["method"], re.compile(pattern + "/?"), name))
    return sorted(routes, key=lambda route: route[1].groups)


def _read_rest(service: str, request: Request) -> tuple[Model, Json]:
    for method, pattern, name in _routes(service):
        if method == request.method and (found := pattern.fullmatch(request.path)):
            operation = operation_model(service, name)
            break
    else:
        raise AwsError(
            "UnknownOperationException", f"No operation is at {request.method} {request.path}.", 404
        )
    shape = operation.input_shape
    if shape is None:
        return operation, {}
    if payload := shape.serialization.get("payload"):
        raw = shape.members[payload].type_name == "blob"
        params = {payload: request.body if raw else _read(shape.members[payload], json.loads(request.body))}
    else:
        params = _read(shape, json.loads(request.body or "{}"))
    sources = {
        "uri": {key: [unquote(text)] for key, text in found.groupdict().items()},
        "querystring": parse_qs(request.query, keep_blank_values=True),
        "header": {key: [text] for key, text in request.headers.items()},
    }
    for name, member in shape.members.items():
        location, sent = member.serialization.get("location"), member.serialization.get("name", name)
        if texts := sources.get(location, {}).get(sent.lower() if location == "header" else sent):
            params[name] = texts if member.type_name == "list" else _from_text(member, texts[0])
    return operation, params


def _from_text(shape: Shape, text: str) -> Any:
    if shape.type_name == "boolean":
        return text == "true"
    return int(text) if shape.type_name in ("integer", "long") else text


@cache
def _members(shape: Shape) -> dict[str, str]:
    return {member.serialization.get("name", name): name for name, member in shape.members.items()}


def _read(shape: Shape, value: Any) -> Any:
    kind = shape.type_name
    if kind == "structure" and not shape.is_document_type:
        names = _members(shape)
        return {
            names[k]: _read(shape.members[names[k]], v)
            for k, v in value.items()
            if k in names and v is not None
        }
    if kind == "list":
        return [_read(shape.member, item) for item in value]
    if kind == "map":
        return {key: _read(shape.value, item) for key, item in value.items()}
    if kind == "blob" and isinstance(value, str):
        return base64.b64decode(value)
    return parse_timestamp(value) if kind == "timestamp" else value


def _written(shape: Shape, value: Any, binary: bool) -> Any:
    kind = shape.type_name
    if kind == "structure" and not shape.is_document_type:
        members = shape.members
        return {
            members[k].serialization.get("name", k): _written(members[k], v, binary) for k, v in value.items()
        }
    if kind == "list":
        return [_written(shape.member, item, binary) for item in value]
    if kind == "map":
        return {key: _written(shape.value, item, binary) for key, item in value.items()}
    if binary:
        return value
    if kind == "timestamp":
        iso = shape.serialization.get("timestampFormat") == "iso8601"
        return value.astimezone(UTC).isoformat() if iso else round(value.timestamp(), 3)
    return base64.b64encode(value).decode() if kind == "blob" else value


def _reply(request: Request, status: int, headers: dict[str, str], document: Json) -> Reply:
    if _is_cbor(request):
        return Reply(status, headers | _CBOR, cbor.dumps(document))
    kind = request.headers.get("content-type") if "x-amz-target" in request.headers else None
    body = b"" if status == 204 else json.dumps(document).encode()
    return Reply(status, headers | {"Content-Type": kind or "application/json"}, body)


def write(request: Request, operation: Model, reply: Json) -> Reply:
    shape, status = operation.output_shape, operation.http.get("responseCode", 200)
    headers, body = {}, {}
    for name, value in reply.items():
        how = shape.members[name].serialization
        if how.get("location") == "header":
            headers[how["name"]] = str(value)
        elif how.get("location") == "statusCode":
            status = value
        else:
            body[name] = value
    if (
        shape
        and (payload := shape.serialization.get("payload"))
        and shape.members[payload].type_name == "blob"
    ):
        return Reply(status, headers, body.get(payload, b""))
    return _reply(request, status, headers, _written(shape, body, _is_cbor(request)) if shape else {})


def write_error(service: str, request: Request, error: AwsError, status: int, known: bool) -> Reply:
    shape = error_shape(service, error.code) if known else None
    name = shape.name if shape else error.code
    headers = {"x-amzn-ErrorType": name}
    if known and "awsQueryCompatible" in service_model(service).metadata:
        headers["x-amzn-query-error"] = f"{shape.error_code if shape else error.code};Sender"
    message = "Message" if shape and "Message" in shape.members else "message"
    return _reply(request, status, headers, {"__type": name, message: error.message, **error.fields})
