"""Groups that an old eksctl made, or that were changed behind their stacks."""

from kubewright.convert.nodes import live_node_groups
from kubewright.snapshot.types import Deployed, DeployedStack
from tests.support.described_account import account
from tests.support.node_groups import built, launch_data

CLUSTER = {"metadata": {"name": "demo", "tags": {"env": "test"}}}
OWN_LABELS = {"alpha.eksctl.io/cluster-name": "demo", "alpha.eksctl.io/nodegroup-name": "web"}
POLICIES = ["AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryReadOnly"]
ROLE = {"ManagedPolicyArns": [{"Fn::Sub": f"arn:${{AWS::Partition}}:iam::aws:policy/{p}"} for p in POLICIES]}
OLD_MANAGED = {
    "AmiType": "AL2_x86_64",
    "DiskSize": 20,
    "InstanceTypes": ["m5.large"],
    "Labels": {"team": "old", **OWN_LABELS},
    "NodeRole": {"Fn::GetAtt": "NodeInstanceRole.Arn"},
    "RemoteAccess": {"Ec2SshKey": "mine"},
    "ScalingConfig": {"MinSize": 2, "MaxSize": 2, "DesiredSize": 2},
    "Subnets": {"Fn::Split": [",", {"Fn::ImportValue": "eksctl-demo-cluster::SubnetsPublic"}]},
}


def read_back(resources, *, status="CREATE_COMPLETE", tags=None, **live):
    outputs = {f"Subnets{r.title()}": f"subnet-{r}-a,subnet-{r}-b" for r in ("public", "private")}
    template = {"Resources": {id: {"Type": "any", "Properties": each} for id, each in resources.items()}}
    stacks = [
        DeployedStack("eksctl-demo-cluster", "1", "CREATE_COMPLETE", {}, outputs, {"Resources": {}}),
        DeployedStack("eksctl-demo-nodegroup-web", "2", status, OWN_LABELS | (tags or {}), {}, template),
    ]
    found = live_node_groups(account(Deployed({stack.name: stack for stack in stacks}, **live)), CLUSTER)
    return found["managedNodeGroups"] + found["nodeGroups"]


def test_a_group_with_no_launch_template_is_read_as_eks_reports_it():
    described = {
        "amiType": "AL2_x86_64",
        "labels": {"team": "new", **OWN_LABELS},
        "taints": [{"key": "added", "effect": "NO_SCHEDULE"}],
        "scalingConfig": {"minSize": 0, "maxSize": 9, "desiredSize": 7},
        "subnets": ["subnet-private-b"],
        "updateConfig": {"maxUnavailable": 1},
    }
    resources = {"ManagedNodeGroup": OLD_MANAGED, "NodeInstanceRole": ROLE, "PolicyEBS": {}}
    assert read_back(resources, tags={"env": "test", "cost": "1"}, node_groups={"web": described}) == [
        {
            "name": "web",
            "amiFamily": "AmazonLinux2",
            "instanceType": "m5.large",
            "minSize": 0,
            "maxSize": 9,
            "desiredCapacity": 7,
            "volumeSize": 20,
            "labels": {"team": "new"},
            "taints": [{"key": "added", "effect": "NoSchedule"}],
            "tags": {"cost": "1"},
            "privateNetworking": True,
            "availabilityZones": ["us-west-2b"],
            "ssh": {"allow": True, "publicKeyName": "mine"},
            "iam": {
                "attachPolicyARNs": [f"arn:aws:iam::aws:policy/{name}" for name in POLICIES],
                "withAddonPolicies": {"ebs": True},
            },
        }
    ]


def test_an_old_self_managed_group_keeps_the_defaults_of_its_day():
    data = {
        "ImageId": "ami-gone",
        "InstanceType": "m5.large",
        "UserData": launch_data(built(own=[{"amiFamily": "AmazonLinux2"}]))["UserData"],
        "MetadataOptions": {"HttpTokens": "optional", "HttpPutResponseHopLimit": 2},
        "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 80, "VolumeType": "gp2"}}],
    }
    resources = {
        "NodeGroup": {"MinSize": "2", "MaxSize": "2"},
        "NodeGroupLaunchTemplate": {"LaunchTemplateData": data},
    }
    (group,) = read_back(
        resources, scaling_groups={"web": {"MinSize": 1, "MaxSize": 5, "DesiredCapacity": 4}}
    )
    assert (
        group.items()
        >= {
            "amiFamily": "AmazonLinux2",
            "ami": "ami-gone",
            "volumeType": "gp2",
            "disableIMDSv1": False,
            "desiredCapacity": 4,
        }.items()
    )


def test_launches_that_a_drain_suspended_are_no_setting_of_the_group():
    scaling = {"SuspendedProcesses": [{"ProcessName": "Launch"}, {"ProcessName": "AZRebalance"}]}
    resources = {"ManagedNodeGroup": OLD_MANAGED, "NodeInstanceRole": ROLE}
    (by_hand,) = read_back(resources, scaling_groups={"web": scaling})
    (draining,) = read_back(
        resources, scaling_groups={"web": scaling | {"Tags": [{"Key": "kubewright/draining"}]}}
    )
    assert by_hand["asgSuspendProcesses"] == ["AZRebalance", "Launch"]
    assert draining["asgSuspendProcesses"] == ["AZRebalance"]


def test_a_stack_that_rolled_back_holds_no_group():
    assert read_back({"ManagedNodeGroup": OLD_MANAGED}, status="ROLLBACK_COMPLETE") == []
