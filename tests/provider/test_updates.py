from copy import deepcopy
from functools import cache
from types import SimpleNamespace

import botocore.session
import pytest
from botocore.exceptions import ClientError
from botocore.validate import validate_parameters

from kubewright.provider import updates
from kubewright.provider.updates import Update, UpdateFailed

KEY = [{"Resources": ["secrets"], "Provider": {"KeyArn": "arn:key/1"}}]
CLUSTER = {
    "name": "demo",
    "arn": "arn:cluster",
    "version": "1.32",
    "tags": {"team": "a"},
    "accessConfig": {"authenticationMode": "CONFIG_MAP"},
    "logging": {
        "clusterLogging": [{"types": ["api"], "enabled": True}, {"types": ["audit"], "enabled": False}]
    },
    "resourcesVpcConfig": {
        "subnetIds": ["subnet-1", "subnet-2"],
        "securityGroupIds": ["sg-1"],
        "endpointPublicAccess": True,
        "endpointPrivateAccess": False,
        "publicAccessCidrs": ["192.0.2.0/24"],
    },
}
GROUP = {
    "clusterName": "demo",
    "nodegroupName": "web",
    "nodegroupArn": "arn:group",
    "amiType": "AL2023_x86_64_STANDARD",
    "version": "1.32",
    "releaseVersion": "1.32.1-1",
    "launchTemplate": {"id": "lt-1", "name": "web", "version": "1"},
    "scalingConfig": {"minSize": 1, "maxSize": 5, "desiredSize": 2},
    "labels": {"a": "1", "b": "2"},
    "taints": [{"key": "gpu", "effect": "NO_SCHEDULE"}],
}
EVERYTHING = {
    "Version": "1.34",
    "Tags": [{"Key": "team", "Value": "b"}],
    "Logging": {"ClusterLogging": {"EnabledTypes": [{"Type": "audit"}]}},
    "AccessConfig": {"AuthenticationMode": "API", "BootstrapClusterCreatorAdminPermissions": True},
    "EncryptionConfig": KEY,
    "ResourcesVpcConfig": {
        "SubnetIds": ["subnet-1", "subnet-3"],
        "EndpointPublicAccess": False,
        "EndpointPrivateAccess": True,
        "ControlPlaneEgressMode": "CUSTOMER_ROUTED",
    },
    "ComputeConfig": {"Enabled": True, "NodePools": ["system"], "NodeRoleArn": "arn:role"},
    "UpgradePolicy": {"SupportType": "STANDARD"},
    "ZonalShiftConfig": {"Enabled": True},
    "RemoteNetworkConfig": {"RemoteNodeNetworks": [{"Cidrs": ["10.1.0.0/16"]}]},
    "ControlPlaneScalingConfig": {"Tier": "tier-xl"},
    "DeletionProtection": True,
    "KubeApiServerConfig": {"EventTtl": "30m"},
}


@cache
def model():
    return botocore.session.get_session().get_service_model("eks")


def valid(found):
    for update in found:
        operation = model().operation_model(update.operation.title().replace("_", ""))
        validate_parameters(update.params, operation.input_shape)
    return found


def for_cluster(live=CLUSTER, **wanted):
    return valid(updates.cluster_updates(live, wanted))


def for_group(live=GROUP, **wanted):
    found = valid(updates.nodegroup_updates(live, wanted))
    return [{k: v for k, v in u.params.items() if k not in ("clusterName", "nodegroupName")} for u in found]


def test_every_kind_of_change_is_an_update_of_its_own_and_the_endpoint_closes_last():
    assert [update.kind for update in for_cluster(**EVERYTHING)] == [
        "tags",
        "logging",
        "subnets and security groups",
        "egress mode",
        *["authentication mode"] * 2,
        "encryption",
        *["version"] * 2,
        "Auto Mode",
        "upgrade policy",
        "zonal shift",
        "remote networks",
        "scaling tier",
        "deletion protection",
        "component configuration",
        "endpoint access",
    ]


def test_what_already_holds_in_another_order_or_by_default_is_no_update():
    assert not for_cluster(
        Version="1.32",
        Tags=[],
        Logging={"ClusterLogging": {"EnabledTypes": [{"Type": "api"}]}},
        ResourcesVpcConfig={"SubnetIds": ["subnet-2", "subnet-1"], "ControlPlaneEgressMode": "AWS_MANAGED"},
        ComputeConfig={"Enabled": False},
        ZonalShiftConfig={"Enabled": False},
        RemoteNetworkConfig={"RemoteNodeNetworks": []},
        DeletionProtection=False,
    )


def test_wider_access_comes_first_and_keeps_the_ranges_that_were_not_stated():
    first, _ = for_cluster(Version="1.33", ResourcesVpcConfig={"EndpointPrivateAccess": True})
    assert first.params["resourcesVpcConfig"] == {
        "endpointPublicAccess": True,
        "endpointPrivateAccess": True,
        "publicAccessCidrs": ["192.0.2.0/24"],
    }


def test_the_ipv6_range_that_eks_adds_is_no_difference():
    live = deepcopy(CLUSTER)
    live["resourcesVpcConfig"]["publicAccessCidrs"] = ["0.0.0.0/0", "::/0"]
    assert not for_cluster(live, ResourcesVpcConfig={"PublicAccessCidrs": ["0.0.0.0/0"]})
    assert not for_cluster(live)


def test_versions_and_authentication_modes_go_one_step_at_a_time():
    found = for_cluster(Version="1.34", Force=True, AccessConfig={"AuthenticationMode": "API"})
    assert [u.params["accessConfig"]["authenticationMode"] for u in found[:2]] == [
        "API_AND_CONFIG_MAP",
        "API",
    ]
    assert [(u.params["version"], u.params["force"]) for u in found[2:]] == [("1.33", True), ("1.34", True)]


def test_log_types_that_left_are_switched_off():
    [update] = for_cluster(Logging={"ClusterLogging": {"EnabledTypes": []}})
    assert update.params["logging"] == {
        "clusterLogging": [{"types": list(updates.LOG_TYPES), "enabled": False}]
    }


@pytest.mark.parametrize(
    "wanted",
    [
        {"AccessConfig": {"AuthenticationMode": "CONFIG_MAP"}},
        {"EncryptionConfig": []},
        {"EncryptionConfig": KEY},
        {"Version": "1.30"},
    ],
)
def test_a_one_way_setting_cannot_go_back(wanted):
    live = CLUSTER | {
        "accessConfig": {"authenticationMode": "API"},
        "encryptionConfig": [{"provider": {"keyArn": "arn:key/0"}}],
    }
    with pytest.raises(UpdateFailed):
        for_cluster(live, **wanted)


@pytest.mark.parametrize(
    ("wanted", "sent"),
    [
        ({"MinSize": 4}, {"minSize": 4, "maxSize": 5, "desiredSize": 4}),
        ({"MaxSize": 9, "DesiredSize": 2}, {"minSize": 1, "maxSize": 9}),
        ({"MaxSize": 1}, {"minSize": 1, "maxSize": 1, "desiredSize": 1}),
    ],
)
def test_the_desired_size_moves_only_if_it_must(wanted, sent):
    assert for_group(ScalingConfig=wanted) == [{"scalingConfig": sent}]


def test_labels_and_taints_become_additions_and_removals():
    taint = {"Key": "gpu", "Effect": "NO_EXECUTE"}
    assert for_group(Labels={"a": "1", "Team": "x"}, Taints=[taint]) == [
        {
            "labels": {"addOrUpdateLabels": {"Team": "x"}, "removeLabels": ["b"]},
            "taints": {
                "addOrUpdateTaints": [{"key": "gpu", "effect": "NO_EXECUTE"}],
                "removeTaints": GROUP["taints"],
            },
        }
    ]
    assert not for_group(
        Labels=GROUP["labels"], Taints=[{"Key": "gpu", "Value": "", "Effect": "NO_SCHEDULE"}]
    )


def test_a_new_launch_template_version_keeps_the_image_and_is_an_update_of_its_own():
    assert for_group(LaunchTemplate={"Version": "2"}, UpdateConfig={"MaxUnavailable": 2}) == [
        {"updateConfig": {"maxUnavailable": 2}},
        {"launchTemplate": {"id": "lt-1", "version": "2"}, "version": "1.32", "releaseVersion": "1.32.1-1"},
    ]


def test_a_group_with_its_own_image_is_told_no_version():
    moved = for_group(GROUP | {"amiType": "CUSTOM"}, Version="1.33", LaunchTemplate={"Version": "2"})
    assert moved == [{"launchTemplate": {"id": "lt-1", "version": "2"}}]
    assert for_group(Version="1.33") == [{"version": "1.33"}]


def test_a_failed_update_gives_eks_reason():
    failed = {"status": "Failed", "errors": [{"errorCode": "PodEvictionFailure", "errorMessage": "PDB"}]}
    eks = SimpleNamespace(describe_update=lambda name, updateId, nodegroupName: {"update": failed})
    update = Update("version", "", {"clusterName": "demo", "nodegroupName": "web"})
    with pytest.raises(UpdateFailed, match="node group web failed: PodEvictionFailure: PDB"):
        updates.is_complete(eks, update, "1")


@pytest.mark.parametrize(
    ("code", "message", "again"),
    [
        ("ResourceInUseException", "Cannot VersionUpdate because cluster has update 1 in progress", True),
        ("ResourceInUseException", "Cluster already exists with name: demo", False),
        ("InvalidParameterException", "Role with arn: arn:role, could not be assumed", True),
        ("ResourceInUseException", "The specified access entry resource is already in use", False),
        ("InvalidParameterException", "The trust policy for the provided role is invalid.", True),
        ("InvalidParameterException", "The subnet ID 'subnet-1' does not exist", False),
    ],
)
def test_only_what_time_can_mend_is_retried(code, message, again):
    assert updates.retryable(ClientError({"Error": {"Code": code, "Message": message}}, "Call")) is again
