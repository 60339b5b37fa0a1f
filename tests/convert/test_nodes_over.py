import pytest

from kubewright.convert.nodes import group_over

SSH = {"allow": True, "publicKeyName": "eksctl-demo-nodegroup-web-aa:bb"}
PINNED = {"amiFamily": "AmazonLinux2023", "ami": "ami-1", "instanceType": "m5.large"}
EBS = "arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy"


@pytest.mark.parametrize(
    ("live", "file", "kept"),
    [
        (PINNED, {"labels": {"a": "b"}}, PINNED),
        (PINNED, {"instanceType": "c5.large"}, {"amiFamily": "AmazonLinux2023", "ami": "ami-1"}),
        (PINNED, {"instanceType": "m7g.large"}, {"amiFamily": "AmazonLinux2023"}),
        (PINNED, {"amiFamily": "Bottlerocket"}, {"amiFamily": "AmazonLinux2023", "instanceType": "m5.large"}),
        ({"instanceTypes": ["a", "b"]}, {"instanceSelector": {"vCPUs": 2}}, {"instanceTypes": ["a", "b"]}),
        ({"instancesDistribution": {"instanceTypes": ["a"], "maxPrice": 1}}, {"instanceType": "b"}, {}),
        ({"availabilityZones": ["a"]}, {"subnets": ["one"]}, {}),
        ({"subnets": ["one"]}, {"privateNetworking": True}, {}),
        ({"ssh": SSH}, {"ssh": {"allow": True}}, {"ssh": SSH}),
        ({"ssh": SSH}, {"ssh": {"publicKeyPath": "new.pub"}}, {"ssh": {"allow": True}}),
        ({"ssh": SSH}, {"ssh": {"allow": False}}, {}),
        ({"volumeIOPS": 5000}, {"volumeType": "gp2"}, {}),
        ({"volumeKmsKeyID": "key"}, {"volumeEncrypted": False}, {}),
        ({"updateConfig": {"maxUnavailable": 1}}, {"updateConfig": {"maxUnavailablePercentage": 9}}, {}),
        ({"maxPodsPerNode": 9}, {"bottlerocket": {"settings": {"kubernetes": {"max-pods": 10}}}}, {}),
        ({"iam": {"attachPolicyARNs": ["a"]}}, {"iam": {"instanceRoleARN": "b"}}, {}),
        (
            {"iam": {"attachPolicyARNs": ["a", EBS]}},
            {"iam": {"withAddonPolicies": {"ebs": False}}},
            {"iam": {"attachPolicyARNs": ["a"]}},
        ),
        ({"launchTemplate": {"id": "lt-1", "version": "3"}}, {"launchTemplate": {"id": "lt-2"}}, {}),
        ({"instanceType": "m5.large", "volumeSize": 9}, {"launchTemplate": {"id": "lt-2"}}, {}),
    ],
    ids=str,
)
def test_only_the_live_fields_that_the_file_rules_out_give_way(live, file, kept):
    assert group_over(live, file) == kept


@pytest.mark.parametrize(
    ("live", "reverted"),
    [
        ({"ssh": {"publicKeyName": "imported"}}, "ssh.allow"),
        ({"ami": "ami-1"}, "amiFamily"),
        ({"instanceTypes": ["a", "b"]}, "instanceSelector.vCPUs"),
        ({"availabilityZones": ["a"]}, "subnets"),
    ],
)
def test_what_came_of_a_line_goes_when_the_line_leaves_the_file(live, reverted):
    assert group_over(live, {}) == live
    assert group_over(live, {}, [reverted]) == {}
