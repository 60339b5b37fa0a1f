"""Stands in for the kops program: logs each call, keeps documents in the state store, prints kops' reports.

It judges nothing. parity/test_kops.py holds the same readers to the real program's output.
"""

import json
import os
import re
import socket
import sys

HOME = os.environ["STAND_IN"]
*words, _, cluster, _, state = sys.argv[1:]
command = " ".join(words)
with open(f"{HOME}/script.json") as file:
    script = json.load(file)


def s3(method, name, body=b""):
    host, port = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://").split(":")
    head = (
        f"{method} /{state.removeprefix('s3://')}/{cluster}/{name} HTTP/1.1\r\nHost: {host}:{port}\r\n"
        "Authorization: AWS4-HMAC-SHA256 Credential=sandbox/20260101/us-west-2/s3/aws4_request, "
        f"SignedHeaders=host, Signature=0\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    )
    with socket.create_connection((host, int(port))) as connection:
        connection.sendall(head.encode() + body)
        assert connection.recv(12).startswith(b"HTTP/1.1 2")


def keep(name, text):
    if state.startswith("s3://"):
        s3("PUT", name, text.encode())
    else:
        with open(f"{state.removeprefix('file://')}/{cluster}/{name}", "w") as file:
            file.write(text)


with open(f"{HOME}/calls", "a") as file:
    print(json.dumps([command, cluster, state, os.environ.get("AWS_REGION")]), file=file)
if command in script["failures"]:
    print(script["replies"].get(command, ""))
    sys.exit(script["failures"][command])
if words[0] in ("create", "replace") and "-f" in words:
    for document in sys.stdin.read().split("\n---\n"):
        document = re.sub(r"(?m)^  misspelt: .*\n?", "", document)
        name = re.search(r"(?m)^  name: (.*)", document)[1]
        keep("config" if name == cluster else f"instancegroup/{name}", document.rstrip("\n") + "\n")
elif words[:2] == ["create", "sshpublickey"]:
    with open(words[-1]) as file:
        keep("pki/ssh/public/admin/key", file.read())
elif command == "delete cluster --yes":
    s3("DELETE", "config")
print(script["replies"].get(command, ""))
