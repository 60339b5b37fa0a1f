"""Two ways of EC2 that kops relies on."""

import base64

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.support.network import make_network


def test_an_ed25519_key_has_opensshs_fingerprint(sandbox):
    key, ec2 = Ed25519PrivateKey.generate().public_key(), sandbox.client("ec2")
    line = key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    ec2.import_key_pair(KeyName="admin", PublicKeyMaterial=line + b" comment\n")
    expected = base64.b64encode(serialization.ssh_key_fingerprint(key, hashes.SHA256())).decode()
    assert ec2.describe_key_pairs()["KeyPairs"][0]["KeyFingerprint"] == expected
    ec2.delete_key_pair(KeyPairId=ec2.describe_key_pairs()["KeyPairs"][0]["KeyPairId"])
    assert ec2.describe_key_pairs()["KeyPairs"] == []


def test_a_rule_for_ip_in_ip_needs_no_ports(sandbox):
    group, ec2 = make_network(sandbox).group, sandbox.client("ec2")
    permission = {"IpProtocol": "4", "UserIdGroupPairs": [{"GroupId": group}]}
    (rule,) = ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[permission])[
        "SecurityGroupRules"
    ]
    assert (rule["IpProtocol"], rule["FromPort"]) == ("4", -1)
