import email
import json
import subprocess
import tomllib

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kubewright.render.cloudformation import template
from tests.support.node_groups import FACTS, built, group_template, launch_data, resources, user_data

TRAPS = ["${AWS::Region}", "{{resolve:ssm:x}}", "'", '"', "\\", "\n", "\r\n", "$(id)", "`id`", "é😀", "\x85"]
TRAPS += [
    "--kubewright",
    "\n--kubewright--\n",
    "#",
    ": ",
    "- ",
    "[x]",
    "null",
    "yes",
    "1e3",
    "\u2019",
    "\x7f",
]
texts = st.lists(
    st.sampled_from(TRAPS) | st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1),
    min_size=1,
    max_size=4,
).map("".join)
quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def parts(content):
    message = email.message_from_bytes(content.encode())
    return [
        (part.get_content_type(), part.get_payload(decode=True).decode()) for part in message.get_payload()
    ]


def written_files(content):
    return {
        file["path"].rpartition("/")[2]: file["content"] for file in yaml.safe_load(content)["write_files"]
    }


@quick
@given(command=texts, key=texts, value=texts)
def test_text_stays_text_on_amazon_linux_2023(command, key, value):
    group = {"preBootstrapCommands": [command], "labels": {"a": value}, "kubeletExtraConfig": {key: [value]}}
    blueprint = built(own=[group])
    (_, script), (kind, config) = parts(user_data(blueprint))
    kubelet = yaml.safe_load(config)["spec"]["kubelet"]
    assert (script, kind) == (f"#!/bin/bash\n{command}", "application/node.eks.aws")
    assert kubelet["config"] == {"clusterDNS": ["10.100.0.10"], key: [value]}
    assert kubelet["flags"][0].startswith(f"--node-labels=a={value},alpha.eksctl.io/")
    assert "{{resolve:" not in json.dumps(template(blueprint.items["eksctl-demo-nodegroup-web"]))


@quick
@given(commands=st.lists(texts, min_size=1, max_size=3))
def test_commands_stay_whole_in_a_managed_group(commands):
    blueprint = built(managed=[{"amiFamily": "AmazonLinux2", "preBootstrapCommands": commands}])
    assert [script for _, script in parts(user_data(blueprint))] == commands


@quick
@given(command=texts, value=texts)
def test_text_stays_text_in_cloud_config_and_in_the_shell(command, value):
    content = user_data(
        built(own=[{"amiFamily": "Ubuntu2404", "preBootstrapCommands": [command], "labels": {"a": value}}])
    )
    assert yaml.safe_load(content)["runcmd"][0] == ["/bin/bash", "-c", command]
    script = written_files(content)["kubelet.env"] + 'printf %s "$NODE_LABELS"'
    shown = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout.decode()
    assert shown.startswith(f"a={value},alpha.eksctl.io/")


@quick
@given(
    key=texts,
    value=texts,
    number=st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False),
)
def test_text_stays_text_on_bottlerocket(key, value, number):
    mine = {key: {key: value}, "list": [{key: number}, [True]]}
    group = {
        "amiFamily": "Bottlerocket",
        "labels": {key: value},
        "bottlerocket": {"settings": {"mine": mine}},
    }
    found = tomllib.loads(user_data(built(own=[group])))["settings"]
    assert found["mine"] == mine
    assert found["kubernetes"]["node-labels"][key] == value


@quick
@given(value=texts)
def test_names_tags_and_labels_are_plain_text_in_a_template(value):
    blueprint = built(managed=[{"instanceName": value, "tags": {"team": value}, "labels": {"team": value}}])
    group = resources(blueprint)["ManagedNodeGroup"]
    tags = {tag["Key"]: tag["Value"] for tag in launch_data(blueprint)["TagSpecifications"][0]["Tags"]}
    assert {group["Tags"]["team"], group["Labels"]["team"], tags["team"], tags["Name"]} == {value}
    assert '"Fn::Sub"' not in json.dumps(group_template(blueprint)["Resources"])


def test_a_quote_in_a_label_does_not_end_powershells_string():
    group = {"amiFamily": "WindowsServer2022CoreContainer", "labels": {"a": "it's $(x)"}}
    assert " -KubeletExtraArgs '--node-labels=a=it''s $(x),alpha." in user_data(built(own=[group]))


@pytest.mark.parametrize(
    "group",
    [
        {"own": [{"amiFamily": family}]}
        for family in (
            "AmazonLinux2023",
            "AmazonLinux2",
            "Ubuntu2404",
            "Bottlerocket",
            "WindowsServer2022CoreContainer",
        )
    ]
    + [
        {"managed": [{"amiFamily": family, "ami": "ami-1"}]}
        for family in ("AmazonLinux2023", "Bottlerocket", "Ubuntu2404")
    ],
    ids=str,
)
def test_all_user_data_carries_a_custom_service_range(group):
    content = user_data(built(**group, kubernetesNetworkConfig={"serviceIPv4CIDR": "172.16.8.0/22"}))
    assert "172.16.8.10" in content
    assert "10.100.0." not in content
    assert FACTS["endpoint"] in content


def test_eks_alone_joins_the_nodes_of_a_plain_managed_group():
    assert "UserData" not in launch_data(built(managed=[{}]))


def test_the_users_node_config_comes_last_and_unchanged():
    override = (
        "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {kubelet: {flags: [--v=2]}}  # mine\n"
    )
    found = parts(user_data(built(own=[{"maxPodsPerNode": 20, "overrideBootstrapCommand": override}])))
    assert yaml.safe_load(found[1][1])["spec"] == {"kubelet": {"config": {"maxPods": 20}}}
    assert found[2] == ("application/node.eks.aws", override)


def test_an_override_takes_the_place_of_the_join_script_and_can_source_the_variables():
    content = user_data(built(own=[{"amiFamily": "AmazonLinux2", "overrideBootstrapCommand": "mine"}]))
    assert yaml.safe_load(content)["runcmd"] == [["/bin/bash", "-c", "mine"]]
    assert set(written_files(content)) == {"kubelet.env", "kubelet-extra.json", "bootstrap.helper.sh"}


@pytest.mark.parametrize(("family", "restart"), [("AmazonLinux2", "systemctl"), ("Ubuntu2404", "snap")])
def test_the_join_script_passes_the_groups_settings_on(tmp_path, family, restart):
    """Runs the scripts in a folder of their own, with every program that they call played by a stand-in."""
    taints = [{"key": "gpu", "effect": "NoSchedule"}]
    group = {"amiFamily": family, "taints": taints, "maxPodsPerNode": 9, "kubeletExtraConfig": {"a": 1}}
    content = user_data(built(own=[group])).replace("169.254.169.254", "127.0.0.1:9")
    for folder in ("/etc/", "/var/lib/", "/run/"):
        content = content.replace(folder, f"{tmp_path}{folder}")
    config = yaml.safe_load(content)
    recorder = f'#!/bin/bash\nprintf "%s\\n" "${{0##*/}}" "$@" >>{tmp_path}/calls\n'
    files = {file["path"]: file["content"] for file in config["write_files"]} | {
        "bin/curl": "#!/bin/bash\necho spot",
        "bin/jq": "#!/bin/bash\necho merged",
        "bin/snap": recorder,
        "bin/systemctl": recorder,
        "etc/eks/bootstrap.sh": recorder,
        "etc/kubernetes/kubelet/kubelet-config.json": "{}",
        "run/.keep": "",
    }
    for name, body in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(body)
        (tmp_path / name).chmod(0o755)
    subprocess.run(config["runcmd"][0], env={"PATH": f"{tmp_path}/bin:/usr/bin:/bin"}, check=True)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls[:4] == ["bootstrap.sh", "demo", "--apiserver-endpoint", FACTS["endpoint"]]
    flags = calls[calls.index("--kubelet-extra-args") + 1].split()
    assert "node-lifecycle=spot" in flags[0]
    assert flags[1:] == ["--register-with-taints=gpu=:NoSchedule", "--max-pods=9"]
    assert calls[-3:-1] == [restart, "restart"]
    assert (tmp_path / "etc/kubernetes/kubelet/kubelet-config.json").read_text() == "merged\n"
