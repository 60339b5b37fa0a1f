"""The boot script, run by bash with stand-ins for curl and systemctl, which reach nothing."""

import hashlib
import io
import json
import os
import subprocess
import tarfile

import pytest
import yaml

from tests.support.kops_files import TELEPORT, config, spec_text

CURL = r"""#!/bin/bash
echo "$*" >>"$DESTDIR/curl.log"
while (($# > 1)); do
  case $1 in --output) out=$2 ;; --config) cp "$2" "$DESTDIR/signing" ;; esac
  shift
done
case $1 in
  *.tar.gz) cp "$DESTDIR/archive" "$out" ;;
  */api/token) echo session ;;
  */security-credentials/) echo nodes ;;
  */security-credentials/nodes) echo '{"AccessKeyId": "id", "SecretAccessKey": "key", "Token": "st"}' ;;
  https://ssm.*) echo '{"Parameter": {"Value": "from-ssm"}}' ;;
  https://secretsmanager.*) echo '{"SecretString": "from-secrets"}' ;;
  *) exit 22 ;;
esac
"""


@pytest.fixture
def boot(tmp_path):
    with tarfile.open(tmp_path / "archive", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("teleport/teleport"), io.BytesIO())
    checksum = hashlib.sha256((tmp_path / "archive").read_bytes()).hexdigest()
    for name, text in (("curl", CURL), ("systemctl", '#!/bin/sh\necho "$*" >>"$DESTDIR/systemctl.log"\n')):
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)

    def run(teleport, *edits):
        teleport = TELEPORT | {"sha256": {"amd64": checksum, "arm64": checksum}} | teleport
        cluster, *_, workers = yaml.safe_load_all(spec_text(config({"teleport": teleport}, *edits)))
        script = workers["spec"]["additionalUserData"][0]["content"]
        # As functions, the stand-ins are used or the script fails: the real programs are never looked for.
        pinned = "".join(f'{name}() {{ "$DESTDIR/{name}" "$@"; }}\n' for name in ("curl", "systemctl"))
        environment = {"PATH": os.environ["PATH"], "DESTDIR": str(tmp_path)}
        done = subprocess.run(
            ["bash", "-c", pinned + script], env=environment, cwd=tmp_path, capture_output=True
        )
        return done, cluster["spec"]

    return run


def test_user_text_reaches_teleport_as_text(boot, tmp_path):
    text = "'\"; touch ran; $(touch ran) `touch ran` \\\nUNIT\n--MIMEBOUNDARY--\né %n"
    token = "a'b\"$(touch${IFS}ran)%s"
    done, _ = boot({"token": token}, {"metadata": {"environment": text}})
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    written = json.loads((tmp_path / "etc/teleport.yaml").read_text())
    assert written["ssh_service"]["labels"] == {
        "function": "worker",
        "environment": text,
        "k8s_version": "1.35.5",
        "instance_type": "t2.medium",
    }
    assert written["teleport"]["auth_server"] == "teleport.example.com:3025"
    assert (tmp_path / "etc/teleport.token").read_text() == token
    assert (tmp_path / "etc/teleport.token").stat().st_mode & 0o777 == 0o600
    assert "enable --now" in (tmp_path / "systemctl.log").read_text()
    assert not (tmp_path / "ran").exists()


def test_an_archive_with_another_checksum_is_not_installed(boot, tmp_path):
    done, _ = boot({"token": "t", "sha256": {"amd64": "0" * 64, "arm64": "0" * 64}})
    assert done.returncode != 0
    assert not (tmp_path / "usr").exists() and not (tmp_path / "systemctl.log").exists()


@pytest.mark.parametrize(
    ("source", "token", "resource"),
    [
        ({"tokenParameter": "/teleport/token"}, "from-ssm", "ssm:us-west-2:*:parameter/teleport/token"),
        ({"tokenSecret": "teleport"}, "from-secrets", "secretsmanager:us-west-2:*:secret:teleport-??????"),
    ],
)
def test_the_token_is_fetched_at_boot_with_the_right_to_read_only_it(source, token, resource, boot, tmp_path):
    own = {"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": ["*"]}
    done, spec = boot(source, {"overrides": {"cluster": {"additionalPolicies": {"node": json.dumps([own])}}}})
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert (tmp_path / "etc/teleport.token").read_text() == token
    assert (tmp_path / "signing").read_text() == 'user = "id:key"\nheader = "X-Amz-Security-Token: st"\n'
    assert "id:key" not in (tmp_path / "curl.log").read_text()
    kept, added = json.loads(spec["additionalPolicies"]["node"])
    assert (kept, added["Resource"]) == (own, [f"arn:aws:{resource}"])
    assert json.loads(spec["additionalPolicies"]["master"]) == [added]
