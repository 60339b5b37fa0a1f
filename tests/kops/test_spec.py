"""The documents that a file gives."""

import subprocess
import sys
from functools import cache
from ipaddress import IPv4Network
from itertools import combinations

import jsonschema
import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

import kubewright
from kubewright.kops.difference import leaves
from kubewright.kops.inputs import MODULE
from kubewright.kops.site import Site, subnets
from tests.support.kops_files import KEY, TELEPORT, VARIANTS, config, data, module_config, spec_text, write
from tests.support.shared import ROOT, SHARED, needs_shared

EXAMPLES = sorted((ROOT / "examples" / "kops").iterdir())
MASTER = "master-us-west-2a"


def documents(cluster):
    return list(yaml.load_all(spec_text(cluster), getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def settings_of(cluster):
    """By `cluster` or a group's name, then the path."""
    return {
        (each["metadata"]["name"] if each["kind"] != "Cluster" else "cluster", path): value
        for each in documents(cluster)
        for path, value in leaves(each["spec"])
    }


def closed(schema):
    if isinstance(schema, dict):
        inner = {key: closed(value) for key, value in schema.items()}
        return (
            {"additionalProperties": False, **inner}
            if inner.get("type") == "object" and "properties" in inner
            else inner
        )
    return schema


@cache
def validator(kind):
    text = (SHARED / "kops" / f"kops.k8s.io_{kind.lower()}s.yaml").read_text()
    versions = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["spec"]["versions"]
    (schema,) = (each["schema"]["openAPIV3Schema"] for each in versions if each["name"] == "v1alpha2")
    return jsonschema.Draft4Validator(closed(schema))


def faults(cluster):
    return [
        error.message for each in documents(cluster) for error in validator(each["kind"]).iter_errors(each)
    ]


@needs_shared
def test_the_modules_example_every_variant_and_every_example_pass_kops_schemas(tmp_path):
    clusters = [module_config(tmp_path), *map(config, VARIANTS.values()), *map(kubewright.load, EXAMPLES)]
    assert [faults(cluster) for cluster in clusters] == [[]] * len(clusters)
    assert faults(config({"overrides": {"cluster": {"kubelet": {"unheardOf": 1}}}}))


def test_the_modules_example_gives_the_modules_layout(tmp_path):
    found = settings_of(module_config(tmp_path))
    assert {name for name, _ in found} == {
        "cluster",
        MASTER,
        "master-us-west-2b",
        "master-us-west-2c",
        "workers",
    }
    expected = {
        ("cluster", "configBase"): "s3://kops-skyscrape-rs-state/kops.internal.skyscrape.rs",
        ("cluster", "subnets[master-us-west-2b].cidr"): "10.1.204.0/24",
        ("cluster", "subnets[worker-us-west-2c].egress"): "nat-0c",
        ("cluster", "subnets[utility-us-west-2a].type"): "Utility",
        ("cluster", "api.loadBalancer.type"): "Public",
        ("cluster", "api.loadBalancer.idleTimeoutSeconds"): 300,
        ("cluster", f"etcdClusters[events].etcdMembers[{MASTER}].encryptedVolume"): True,
        ("cluster", "kubeAPIServer.oidcClientID"): "kubesignin",
        ("cluster", "kubeAPIServer.oidcUsernameClaim"): "email",
        ("cluster", "kubeDNS.provider"): "CoreDNS",
        ("cluster", "kubelet.anonymousAuth"): False,
        ("cluster", "kubelet.kubeReserved.memory"): "150Mi",
        ("cluster", "kubelet.systemReserved.memory"): "200Mi",
        ("cluster", "networking.calico.logSeverityScreen"): "warning",
        ("cluster", "nonMasqueradeCIDR"): "100.64.0.0/10",
        (MASTER, "maxSize"): 1,
        ("workers", "minSize"): 3,
    }
    assert {key: found[key] for key in expected} == expected


ETCD = f"etcdClusters[main].etcdMembers[{MASTER}]"
BOOT = "additionalUserData[teleport.sh].content"
EFFECTS = {
    "bastion_cidr": ("10.9.0.0/24", "cluster", "sshAccess", ["10.9.0.0/24"]),
    "calico_logseverity": ("INFO", "cluster", "networking.calico.logSeverityScreen", "info"),
    "elb_type": ("Internal", "cluster", "api.loadBalancer.type", "Internal"),
    "environment": ("test", "workers", BOOT, "kubernetes-worker-test"),
    "etcd_encrypted_volumes": ("false", "cluster", f"{ETCD}.encryptedVolume", False),
    "etcd_encryption_kms_key_arn": (KEY, "cluster", f"{ETCD}.kmsKeyId", KEY),
    "etcd_version": ("3.6.5", "cluster", "etcdClusters[events].version", "3.6.5"),
    "extra_master_securitygroups": ("sg-1,sg-2", MASTER, "additionalSecurityGroups", ["sg-1", "sg-2"]),
    "extra_worker_securitygroups": ('["sg-3"]', "workers", "additionalSecurityGroups", ["sg-3"]),
    "k8s_data_bucket": ("other", "cluster", "configBase", "s3://other/kops.internal.skyscrape.rs"),
    "k8s_image_encryption": ("false", "workers", "rootVolumeEncryption", False),
    "k8s_version": ("1.34", "cluster", "kubernetesVersion", "1.34.8"),
    "kms_key_arn": (KEY, MASTER, "rootVolumeEncryptionKey", KEY),
    "kube_reserved_cpu": ("1", "cluster", "kubelet.kubeReserved.cpu", "1"),
    "kube_reserved_es": ("2Gi", "cluster", "kubelet.kubeReserved.ephemeral-storage", "2Gi"),
    "kube_reserved_memory": ("3Gi", "cluster", "kubelet.kubeReserved.memory", "3Gi"),
    "kubelet_eviction_hard": ("pid.available < 5%", "cluster", "kubelet.evictionHard", "pid.available<5%"),
    "master_instance_type": ("m5.large", MASTER, "machineType", "m5.large"),
    "master_net_number": ("7", "cluster", "subnets[master-us-west-2c].cidr", "10.1.9.0/24"),
    "max_amount_workers": ("9", "workers", "maxSize", 9),
    "min_amount_workers": ("1", "workers", "minSize", 1),
    "name": ("a.example.org", "cluster", "masterPublicName", "api.a.example.org"),
    "nat_gateway_ids": (
        "us-west-2c=nat-3,us-west-2a=nat-1,us-west-2b=nat-2", "cluster", f"subnets[{MASTER}].egress", "nat-1",
    ),
    "oidc_issuer_url": ("https://a.example", "cluster", "kubeAPIServer.oidcIssuerURL", "https://a.example"),
    "spot_price": ("0.10", "workers", "maxPrice", "0.10"),
    "system_reserved_cpu": ("2", "cluster", "kubelet.systemReserved.cpu", "2"),
    "system_reserved_es": ("4Gi", "cluster", "kubelet.systemReserved.ephemeral-storage", "4Gi"),
    "system_reserved_memory": ("5Gi", "cluster", "kubelet.systemReserved.memory", "5Gi"),
    "teleport_server": ("proxy.example:443", MASTER, BOOT, '"proxy_server": "proxy.example:443"'),
    "teleport_token": ("another", "workers", BOOT, "\ntoken=another\n"),
    "utility_net_number": ("0", "cluster", "subnets[utility-us-west-2b].cidr", "10.1.1.0/24"),
    "vpc_id": ("vpc-0f", "cluster", "networkID", "vpc-0f"),
    "worker_instance_type": ("c5.large", "workers", "machineType", "c5.large"),
    "worker_net_count": ("1", "workers", "subnets", ["worker-us-west-2a"]),
    "worker_net_number": ("253", "cluster", "subnets[worker-us-west-2c].cidr", "10.1.255.0/24"),
}  # fmt: skip


@pytest.mark.parametrize("name", MODULE)
def test_each_input_of_the_module_takes_effect(name, tmp_path):
    if name == "dns_provider":
        with pytest.raises(kubewright.InvalidConfig, match="dns_provider is KubeDNS.* Use CoreDNS"):
            spec_text(module_config(tmp_path, dns_provider="KubeDNS"))
        return
    value, document, path, expected = EFFECTS[name]
    found = settings_of(module_config(tmp_path, **{name: value}))[document, path]
    assert expected in found if path == BOOT else found == expected


def test_overrides_merge_remove_and_add():
    cluster = {"networking": {"calico": None, "cilium": {}}, "subnets": [
        {"name": MASTER, "egress": "External"}, {"name": "utility-us-west-2c", "$patch": "delete"},
    ]}  # fmt: skip
    groups = {"batch": {"minSize": 0}, MASTER: {"machineType": "m5.large"}}
    found = settings_of(
        config({"overrides": {"cluster": cluster, "workers": {"rootVolumeSize": 50}, "groups": groups}})
    )
    assert [path for _, path in found if path.startswith(("networking", "subnets[utility-us-west-2c"))] == [
        "networking.cilium"
    ]
    assert [found["cluster", f"subnets[{MASTER}].{key}"] for key in ("egress", "cidr")] == [
        "External",
        "10.1.203.0/24",
    ]
    assert [found["batch", key] for key in ("minSize", "maxSize", "rootVolumeSize")] == [0, 6, 50]
    assert found["batch", "nodeLabels.kops.k8s.io/instancegroup"] == "batch"
    assert [found[name, "machineType"] for name in (MASTER, "master-us-west-2b")] == ["m5.large", "t2.medium"]


@settings(derandomize=True, deadline=None, max_examples=200)
@example(0, 16, 3, (0, 3, 253))
@example(0, 16, 3, (0, 2, 253))
@example(0, 16, 3, (0, 3, 254))
@given(
    st.integers(0, 2**32 - 1), st.integers(16, 22), st.integers(3, 6), st.tuples(*[st.integers(0, 255)] * 3)
)
def test_subnets_never_overlap_or_leave_the_vpc_and_a_sound_layout_is_never_refused(
    address, prefix, count, numbers
):
    vpc = IPv4Network((address, prefix), strict=False)
    master, worker, utility = numbers
    cluster = config(
        {
            "controlPlane": {"netNumber": master},
            "workers": {"netNumber": worker},
            "vpc": {"utilityNetNumber": utility},
        }
    )
    used = [first + position for first in numbers for position in range(count)]
    site = Site("us-west-2", str(vpc), tuple("abcdef"[:count]), {})
    if len(set(used)) < len(used) or max(used) > 255 or prefix > 20:
        with pytest.raises(kubewright.InvalidConfig):
            subnets(cluster, site)
        return
    ranges = [subnet.cidr for subnet in subnets(cluster, site)]
    assert len(ranges) == 3 * count
    assert all(each.subnet_of(vpc) and each.prefixlen == prefix + 8 for each in ranges)
    assert not any(one.overlaps(other) for one, other in combinations(ranges, 2))


@settings(derandomize=True, deadline=None, max_examples=25)
@example("a\n---\nkind: Cluster\n")
@example("${HOME} $(id) {{ .x }}\r\n")
@example("1e3")
@given(st.text(min_size=1))
def test_the_text_of_a_hook_stays_that_text(text):
    written = spec_text(config({"overrides": {"workers": {"hooks": [{"name": "a", "manifest": text}]}}}))
    # kops cuts a file into documents before it parses them.
    *others, workers = written.replace("\r\n", "\n").split("\n---\n")
    assert (len(others), yaml.safe_load(workers)["spec"]["hooks"][0]["manifest"]) == (4, text)


@pytest.mark.parametrize(
    ("edit", "id", "words"),
    [
        ({"metadata": {"version": "1.6.4"}}, "kops-version", "installs 1.31 to 1.36"),
        ({"metadata": {"version": "1.37"}}, "kops-version", "installs 1.31 to 1.36"),
        ({"metadata": {"version": "latest"}}, "invalid-value", "like 1.35.5"),
        ({"etcd": {"version": "2.2.1"}}, "etcd-version", "3.5.31 or 3.6.12"),
        ({"etcd": {"encrypted": False, "kmsKeyArn": KEY}}, "invalid-value", "etcd.encrypted is false"),
        ({"workers": {"netNumber": 205}}, "subnet-overlap", "10.1.205.0/24"),
        ({"workers": {"netNumber": 254}}, "subnet-outside", "253 or less"),
        ({"workers": {"maxSize": 2}}, "invalid-value", "at least 3"),
        ({"workers": {"netCount": 4}}, "invalid-value", "3 zones"),
        ({"workers": {"spotPrice": "0,10"}}, "invalid-value", "like 0.08"),
        ({"vpc": {"cidr": "10.1.0.0/24"}}, "vpc-too-small", "/20"),
        ({"vpc": {"cidr": "10.1.0.1/16"}}, "invalid-value", "no bit set"),
        ({"vpc": {"cidr": "100.64.0.0/16"}}, "subnet-overlap", "pods and services"),
        ({"vpc": {"natGateways": {"us-west-2c": None}}}, "zone-count", "three different zones"),
        ({"vpc": {"natGateways": {"us-west-2c": "nat-0a"}}}, "nat-gateways", "2 gateways"),
        ({"metadata": {"region": "eu-west-1"}}, "invalid-value", "no zone of eu-west-1"),
        ({"kubelet": {"kubeReserved": {"memory": "150MB"}}}, "bad-quantity", "150Mi"),
        ({"kubelet": {"systemReserved": {"memory": "150m"}}}, "bad-quantity", "150Mi"),
        ({"kubelet": {"evictionHard": "memory.available>1Gi"}}, "bad-eviction", "memory.available<100Mi"),
        ({"kubelet": {"evictionHard": "memory.free<1Gi"}}, "bad-eviction", "The signals are"),
        ({"kubelet": {"evictionHard": "nodefs.available<101%"}}, "bad-eviction", "101%"),
        ({"teleport": TELEPORT}, "invalid-value", "exactly one"),
        ({"teleport": TELEPORT | {"tokenSecret": "a"}, "workers": {"instanceType": "t4g.large"}},
         "missing-field", "arm64"),
        ({"overrides": {"cluster": {"authentication": {"oidc": {}}}}}, "retired-field", "kubeAPIServer"),
        ({"overrides": {"cluster": {"configBase": "s3://other/x"}}}, "retired-field", "stateBucket"),
        ({"overrides": {"cluster": {"additionalPolicies": {"node": [{}]}}}}, "invalid-value", "JSON list"),
    ],
)  # fmt: skip
def test_check_names_the_fault_and_its_line(edit, id, words, tmp_path):
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(data(edit)))
    finding = kubewright.check(kubewright.load(tmp_path / "c.yaml"), offline=True)[0]
    assert (finding.id, finding.severity) == (id, "error")
    assert words in str(finding) and finding.location.line > 1


def test_a_kops_file_is_known_though_its_kind_is_left_out_or_mistyped(tmp_path):
    assert kubewright.load(write(tmp_path / "c.json", {"kind": None})).state_bucket == "kops-state"
    with pytest.raises(kubewright.InvalidConfig, match="kind cannot be 'KopsClustr'"):
        kubewright.load(write(tmp_path / "c.json", {"kind": "KopsClustr"}))


def test_offline_nothing_is_invented():
    listed = {"vpc": {"natGateways": ["nat-1", "nat-2", "nat-3"]}}
    zoned = config(listed, {"vpc": {"zones": ["us-west-2a", "us-west-2b", "us-west-2c"]}})
    assert settings_of(zoned)["cluster", f"subnets[{MASTER}].egress"] == "${NAT_GATEWAY_US_WEST_2A}"
    with pytest.raises(kubewright.InvalidConfig, match="Without vpc.zones"):
        spec_text(config(listed))
    assert [finding.severity for finding in kubewright.check(config(listed), offline=True)] == ["warning"]


def test_the_schema_for_editors_accepts_the_examples():
    schema = kubewright.export_schema("KopsCluster")
    for path in (path for path in EXAMPLES if path.suffix == ".yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)


def test_each_kind_of_file_loads_only_what_it_needs():
    code = (
        "import sys, kubewright as k\n"
        "k.check(k.load('examples/minimal.yaml'), offline=True)\n"
        "assert 'kubewright.kops' not in sys.modules\n"
        "k.export_kops(k.load('examples/kops/production.yaml'), offline=True)\n"
        "assert not {'hcl2', 'botocore', 'cryptography'} & set(sys.modules)\n"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
