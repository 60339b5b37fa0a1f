"""The script that installs Teleport as a node boots, and the right to read its token."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping
from typing import Any

from kubewright.kops.model import Teleport
from kubewright.snapshot.offline import partition_of

_PROXY_PORTS = ("443", "3080")
_TOKEN_FILE = "/etc/teleport.token"

# Whatever the file states reaches these scripts only as a quoted variable of one line.
_INSTALL = r"""
root=${DESTDIR:-}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
fetch() { curl --fail --silent --show-error --retry 10 --retry-all-errors "$@"; }

case $(uname -m) in
  aarch64) arch=arm64 checksum=$checksum_arm64 ;;
  *) arch=amd64 checksum=$checksum_amd64 ;;
esac
fetch --location --output "$work/archive" "https://cdn.teleport.dev/teleport-v$version-linux-$arch-bin.tar.gz"
echo "$checksum  $work/archive" | sha256sum --check --strict --quiet
tar -xzf "$work/archive" -C "$work" teleport/teleport
install -D -m 755 "$work/teleport/teleport" "$root/usr/local/bin/teleport"
"""

# Ubuntu has no AWS CLI. The keys go to curl in a file, as arguments are open to every user.
_FETCH_TOKEN = r"""
pick() {
  python3 -c 'import json, sys
value = json.load(sys.stdin)
for key in sys.argv[1].split("."): value = value[key]
print(value)' "$1"
}
metadata=http://169.254.169.254/latest
session=$(fetch --request PUT --header 'X-aws-ec2-metadata-token-ttl-seconds: 300' "$metadata/api/token")
role() { fetch --header "X-aws-ec2-metadata-token: $session" "$metadata/meta-data/iam/security-credentials/$1"; }
role "$(role '')" >"$work/keys"
{
  echo "user = \"$(pick AccessKeyId <"$work/keys"):$(pick SecretAccessKey <"$work/keys")\""
  echo "header = \"X-Amz-Security-Token: $(pick Token <"$work/keys")\""
} >"$work/signing"
token=$(fetch --config "$work/signing" --aws-sigv4 "$scope" --header "X-Amz-Target: $target" \
  --header 'Content-Type: application/x-amz-json-1.1' --data-raw "$request" "$endpoint" | pick "$answer")
"""

_START = rf"""
mkdir -p "$root/etc/systemd/system"
printf %s "$token" >"$root{_TOKEN_FILE}"
python3 -c 'import json, socket, sys
config = json.loads(sys.argv[1])
config["teleport"]["nodename"] += "-" + socket.gethostname()
print(json.dumps(config, indent=2))' "$config" >"$root/etc/teleport.yaml"
install -m 644 /dev/stdin "$root/etc/systemd/system/teleport.service" <<'UNIT'
[Unit]
Description=Teleport
Wants=network-online.target
After=network-online.target

[Service]
ExecStart=/usr/local/bin/teleport start --config /etc/teleport.yaml
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
UNIT
systemctl daemon-reload
systemctl enable --now --no-block teleport
"""


def script(teleport: Teleport, region: str, labels: Mapping[str, str]) -> str:
    """`labels` has the node's function, environment, Kubernetes version and instance type."""
    server = "proxy_server" if teleport.server.rpartition(":")[2] in _PROXY_PORTS else "auth_server"
    config = {
        "version": "v3",
        "teleport": {
            "nodename": "-".join(filter(None, ("kubernetes", labels["function"], labels["environment"]))),
            server: teleport.server,
            "join_params": {"method": "token", "token_name": _TOKEN_FILE},
        },
        "auth_service": {"enabled": "no"},
        "proxy_service": {"enabled": "no"},
        "ssh_service": {"enabled": "yes", "labels": {key: text for key, text in labels.items() if text}},
    }
    variables = {
        "version": teleport.version,
        "checksum_amd64": teleport.sha256.amd64 or "",
        "checksum_arm64": teleport.sha256.arm64 or "",
        "config": json.dumps(config),
        **({"token": teleport.token} if teleport.token else _request(teleport, region)),
    }
    head = "".join(f"{name}={shlex.quote(text)}\n" for name, text in variables.items())
    fetch_token = "" if teleport.token else _FETCH_TOKEN
    return f"#!/bin/bash\nset -euo pipefail\numask 077\n{head}{_INSTALL}{fetch_token}{_START}"


def _request(teleport: Teleport, region: str) -> dict[str, str]:
    request: dict[str, Any]
    if teleport.token_parameter:
        service, target, answer = "ssm", "AmazonSSM.GetParameter", "Parameter.Value"
        request = {"Name": teleport.token_parameter, "WithDecryption": True}
    else:
        service, target, answer = "secretsmanager", "secretsmanager.GetSecretValue", "SecretString"
        request = {"SecretId": teleport.token_secret}
        region = _arn(teleport, region).split(":")[3]
    domain = "amazonaws.com.cn" if partition_of(region) == "aws-cn" else "amazonaws.com"
    return {
        "endpoint": f"https://{service}.{region}.{domain}/",
        "scope": f"aws:amz:{region}:{service}",
        "target": target,
        "request": json.dumps(request),
        "answer": answer,
    }


def _arn(teleport: Teleport, region: str) -> str:
    start, secret = f"arn:{partition_of(region)}", teleport.token_secret or ""
    if teleport.token_parameter:
        return f"{start}:ssm:{region}:*:parameter/{teleport.token_parameter.lstrip('/')}"
    # Secrets Manager ends each ARN with six characters of its own.
    return secret if secret.count(":") == 6 else f"{start}:secretsmanager:{region}:*:secret:{secret}-??????"


def statement(teleport: Teleport, region: str) -> dict[str, Any]:
    """What lets a node read a token that is kept outside the spec."""
    action = "ssm:GetParameter" if teleport.token_parameter else "secretsmanager:GetSecretValue"
    return {"Effect": "Allow", "Action": [action], "Resource": [_arn(teleport, region)]}
