"""However a file was saved, the same bytes come out."""

import codecs
import json

import pytest
import yaml

from kubewright.blueprint.build import build
from kubewright.config.reader import load
from kubewright.render import kubernetes, standalone
from kubewright.snapshot.offline import offline

FILE = """\
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: demo
  version: "1.30"
  tags: {owner: Zoë, cost: "0042", url: a/b}
availabilityZones: [us-west-2a, us-west-2b]
iam:
  withOIDC: true
  serviceAccounts:
    - metadata: {name: app, labels: {b: "1", a: "2"}}
      attachPolicy:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "s3:GetObject", Resource: "arn:aws:s3:::home/${aws:username}"}
managedNodeGroups:
  - name: web
    minSize: 1
    spot: true
    labels: {tier: "true", app: shop}
    preBootstrapCommands:
      - |
        echo "€ ${HOME}"
        echo two
nodeGroups:
  - name: own
    kubeletExtraConfig: {maxPods: 20, featureGates: {B: true, A: false}}
  - name: rocket
    amiFamily: Bottlerocket
    bottlerocket: {settings: {motd: hello, kernel: {lockdown: none}}}
"""
DATA = yaml.safe_load(FILE)
SAVED = {
    "crlf": FILE.replace("\n", "\r\n").encode(),
    "cr": FILE.replace("\n", "\r").encode(),
    "no final new line": FILE.rstrip().encode(),
    "tab after a value": FILE.replace("minSize: 1", "minSize: 1\t").encode(),
    "utf-8 with a mark": FILE.encode("utf-8-sig"),
    "utf-16 with a mark and crlf": FILE.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + FILE.encode("utf-16-be"),
    "utf-16 with no mark": FILE.encode("utf-16-le"),
    "utf-32": FILE.encode("utf-32"),
    "windows-1252": FILE.encode("cp1252"),
    "joined to another file": b"kind: Namespace\n---\n" + FILE.encode("utf-8-sig") + b"...\n",
    "unquoted": FILE.replace('"1.30"', "1.30").replace('"0042"', "0042").replace('"true"', "true").encode(),
    "sorted keys": yaml.safe_dump(DATA).encode(),
    "flow style": yaml.safe_dump(DATA, default_flow_style=True, sort_keys=False).encode(),
    "double quotes": yaml.safe_dump(DATA, default_style='"', sort_keys=False).encode(),
    "json": json.dumps(DATA, separators=(",", ":")).encode(),
    "json with tabs and escaped slashes": json.dumps(DATA, indent="\t").replace("/", "\\/").encode(),
}


def built(folder, content):
    (folder / "cluster.yaml").write_bytes(content)
    config = load(folder / "cluster.yaml")
    blueprint = build(config, offline(config, "us-west-2"))
    return {**standalone.files(blueprint), **kubernetes.files(blueprint)}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_saved_another_way_gives_the_same_templates(tmp_path, way):
    assert built(tmp_path, SAVED[way]) == built(tmp_path, FILE.encode())


def test_json_may_escape_a_character_as_a_surrogate_pair(tmp_path):
    (tmp_path / "c.json").write_text(
        json.dumps({"metadata": {"name": "a", "tags": {"a": "🚀 \\ud83d\\ude80"}}})
    )
    assert load(tmp_path / "c.json").metadata.tags == {"a": "🚀 \\ud83d\\ude80"}
