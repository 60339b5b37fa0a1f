"""The query and EC2 protocols: a form in, XML out."""

from __future__ import annotations

import base64
import uuid
from datetime import UTC
from functools import cache
from typing import Any
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

from botocore.utils import parse_timestamp

from kubewright.sandbox.core import AwsError, Json
from kubewright.sandbox.core.models import Model, Shape
from kubewright.sandbox.wire.message import Reply, Request

_XML = {"Content-Type": "text/xml"}
_SCALARS: dict[str, Any] = {
    "boolean": lambda text: text.lower() == "true",
    "integer": int,
    "long": int,
    "float": float,
    "double": float,
    "blob": base64.b64decode,
    "timestamp": parse_timestamp,
    "string": str,
}


def form(request: Request) -> dict[str, str]:
    return dict(parse_qsl(request.body.decode() or request.query, keep_blank_values=True))


def read(operation: Model, fields: dict[str, str]) -> Json:
    tree: Json = {}
    for key, value in fields.items():
        *parents, leaf = key.split(".")
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {})
        node[leaf] = value
    shape = operation.input_shape
    return dict(_read(shape, tree, operation.metadata["protocol"] == "ec2")) if shape else {}


@cache
def _members(shape: Shape, ec2: bool) -> dict[str, str]:
    names = {}
    for name, member in shape.members.items():
        sent = member.serialization.get("name", name)
        names[member.serialization.get("queryName", sent[0].upper() + sent[1:]) if ec2 else sent] = name
    return names


def _numbered(node: Json) -> list[Any]:
    return [node[key] for key in sorted(node, key=int)]


def _read(shape: Shape, node: Any, ec2: bool) -> Any:
    kind = shape.type_name
    if kind == "structure":
        names = _members(shape, ec2)
        return {
            names[k]: _read(shape.members[names[k]], v, ec2) for k, v in (node or {}).items() if k in names
        }
    if kind == "list":
        if node and not ec2 and not shape.serialization.get("flattened"):
            node = node[shape.member.serialization.get("name", "member")]
        return [_read(shape.member, item, ec2) for item in _numbered(node or {})]
    if kind == "map":
        return {
            e["key"]: _read(shape.value, e["value"], ec2) for e in _numbered(node["entry"] if node else {})
        }
    return _SCALARS[kind](node)


def _xml(shape: Shape, value: Any) -> str:
    kind = shape.type_name
    if kind == "string":
        return escape(value).replace("\r", "&#xD;")
    if kind == "structure":
        members = shape.members
        return "".join(
            _element(members[k].serialization.get("name", k), members[k], v) for k, v in value.items()
        )
    if kind == "list":
        tag = shape.member.serialization.get("name", "member")
        return "".join(_element(tag, shape.member, item) for item in value)
    if kind == "map":
        return "".join(
            f"<entry><key>{escape(k)}</key>{_element('value', shape.value, v)}</entry>"
            for k, v in value.items()
        )
    if kind == "timestamp":
        return str(value.astimezone(UTC).isoformat(timespec="milliseconds")).replace("+00:00", "Z")
    return base64.b64encode(value).decode() if kind == "blob" else str(value).lower()


def _element(tag: str, shape: Shape, value: Any) -> str:
    return f"<{tag}>{_xml(shape, value)}</{tag}>"


def write(operation: Model, reply: Json) -> Reply:
    shape, name, request_id = operation.output_shape, operation.name, uuid.uuid4()
    inner = _xml(shape, reply) if shape else ""
    if operation.metadata["protocol"] == "ec2":
        inner = f"<requestId>{request_id}</requestId>{inner}"
    else:
        if shape:
            wrapper = shape.serialization.get("resultWrapper", f"{name}Result")
            inner = f"<{wrapper}>{inner}</{wrapper}>"
        inner += f"<ResponseMetadata><RequestId>{request_id}</RequestId></ResponseMetadata>"
    return Reply(200, _XML, f"<{name}Response>{inner}</{name}Response>".encode())


def write_error(service: str, error: AwsError, status: int) -> Reply:
    inner = f"<Code>{escape(error.code)}</Code><Message>{escape(error.message)}</Message>"
    if service == "ec2":
        body = (
            f"<Response><Errors><Error>{inner}</Error></Errors><RequestID>{uuid.uuid4()}</RequestID>"
            "</Response>"
        )
    elif service == "s3":
        body = f"<Error>{inner}</Error>"
    else:
        side = "Sender" if status < 500 else "Receiver"
        body = (
            f"<ErrorResponse><Error><Type>{side}</Type>{inner}</Error><RequestId>"
            f"{uuid.uuid4()}</RequestId></ErrorResponse>"
        )
    return Reply(status, _XML, body.encode())
