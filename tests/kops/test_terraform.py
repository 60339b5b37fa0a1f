"""The Terraform module's inputs, as its users have them."""

import pytest

import kubewright
from tests.support.kops_files import MODULE, MODULE_LACKS, TOKEN
from tests.support.shared import ROOT

TFVARS = ROOT / "examples" / "kops" / "cluster.tfvars"


def load(tmp_path, text, name="main.tf", **variables):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return kubewright.load(tmp_path / name, variables=variables)


def refusal(tmp_path, text, name="main.tf", **variables):
    with pytest.raises(kubewright.InvalidConfig) as caught:
        load(tmp_path, text, name, **variables)
    return str(caught.value).replace(f"{tmp_path}/", "")


def test_all_that_the_modules_example_lacks_is_asked_for_by_name_at_once(tmp_path):
    said = refusal(tmp_path, MODULE)
    assert "main.tf:7:3: vpc_id is a value that only Terraform can work out. Pass --var vpc_id=VALUE." in said
    for name in ("nat_gateway_ids", "worker_net_number", "teleport_version"):
        assert f"{name} is missing. Add it, or pass --var {name}=" in said
    assert len(said.splitlines()) == 4


def test_findings_name_the_input_and_its_line(tmp_path):
    variables = {name: value for name, value in MODULE_LACKS.items() if name != "k8s_version"}
    found = kubewright.check(load(tmp_path, MODULE, **variables), offline=True)
    assert [(each.field, each.severity, each.location.line) for each in found] == [
        ("customer", "warning", 5),
        ("k8s_version", "error", 6),
        ("teleport_token", "warning", 15),
    ]
    assert TOKEN not in repr(found) + repr(load(tmp_path, MODULE, **variables))


def test_variables_locals_and_newer_syntax_are_read(tmp_path):
    inputs = (
        'environment = "${var.stage}-${local.team} \\"$${x}\\""\n'
        "spot_price = 0.10 # dollars\netcd_encrypted_volumes = false\nkms_key_arn = null\n"
        'extra_worker_securitygroups = [\n  "${local.groups}",\n  "sg-3", // ours\n]\n'
    )
    text = 'locals {\n team = "shop"\n groups = ["sg-1", "sg-2"]\n}\nmodule "vpc" {\n source = "./vpc"\n}\n'
    text += MODULE.replace('environment          = "production"\n', inputs)
    cluster = load(tmp_path, text, stage="dev", **MODULE_LACKS)
    assert cluster.metadata.environment == 'dev-shop "${x}"'
    assert (cluster.workers.spot_price, cluster.etcd.encrypted) == ("0.10", False)
    assert cluster.workers.security_groups == ("sg-1", "sg-2", "sg-3")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_file(encoding, tmp_path):
    content = TFVARS.read_text().rstrip().replace("\n", "\r\n").encode(encoding)
    assert load(tmp_path, content, "a.tfvars") == kubewright.load(TFVARS)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('spot_prize = "1"', "1:1: spot_prize is not a known input. Did you mean spot_price?"),
        ('name = "a.b"', "name is given twice; the first is on line 1"),
        ("helm_node = true", "overrides.groups"),
        ("worker_net_count = -1", "1:1: worker_net_count is -1, which is too small"),
        ('spot_price = lookup(var.prices, "a")', "Pass --var spot_price=VALUE"),
        (f'teleport_token "{TOKEN}" =', "a.tfvars:1:"),
    ],
)
def test_a_fault_is_named_with_its_place(line, words, tmp_path):
    said = refusal(tmp_path, f"{line}\n{TFVARS.read_text()}", "a.tfvars")
    assert words in said and TOKEN not in said


def test_a_file_with_no_cluster_is_refused(tmp_path):
    assert "holds neither" in refusal(tmp_path, 'resource "a" "b" {\n}\n')
