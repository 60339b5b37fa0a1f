import botocore.session

from kubewright.config.reader import load
from kubewright.snapshot.offline import offline, partition_of


def test_every_region_is_in_the_partition_that_botocore_gives_it():
    partitions = botocore.session.get_session().get_data("partitions")["partitions"]
    regions = {name: p["id"] for p in partitions for name in p["regions"] if not name.endswith("global")}
    assert {name: partition_of(name) for name in regions} == regions


def test_public_keys_are_read_from_beside_the_file_but_never_a_private_one(tmp_path):
    (tmp_path / "a.pub").write_text("ssh-ed25519 AAAA\n")
    (tmp_path / "a").write_text("-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n")
    groups = [
        f"{{name: g{n}, ssh: {{publicKeyPath: {path}}}}}" for n, path in enumerate(["a.pub", "a", "no"])
    ]
    file = tmp_path / "cluster.yaml"
    file.write_text(f"kind: ClusterConfig\nmetadata: {{name: demo}}\nnodeGroups: [{', '.join(groups)}]")
    snapshot = offline(load(file), "us-west-2")
    assert snapshot.offline
    assert snapshot.files == {"a.pub": "ssh-ed25519 AAAA\n", "a": "PRIVATE KEY"}
