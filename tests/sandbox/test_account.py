"""The services around CloudFormation and EKS refuse what AWS refuses."""

import base64
import json

import boto3
import pytest

from tests.support.network import AL2023, make_network, node_image, trust
from tests.support.refusal import refused


def kinds(sandbox):
    return sorted(key.split("/")[2] for key in sandbox.inventory())


def test_looking_around_leaves_the_inventory_empty(sandbox):
    sandbox.client("ec2").describe_vpcs()
    sandbox.client("iam").get_policy(PolicyArn="arn:aws:iam::aws:policy/AmazonEKSClusterPolicy")
    assert sandbox.inventory() == {}
    make_network(sandbox)
    assert kinds(sandbox) == ["route-table", "security-group", "security-group", "subnet", "subnet", "vpc"]
    sandbox.reset()
    assert sandbox.inventory() == {}


@pytest.mark.parametrize("kind", ["classic", "application", "network"])
def test_a_load_balancer_blocks_its_subnet_and_group_until_it_is_gone(sandbox, kind):
    ec2, net = sandbox.client("ec2"), make_network(sandbox)
    place = {"Subnets": net.subnets, "SecurityGroups": [net.group]}
    if kind == "classic":
        elb, name = sandbox.client("elb"), {"LoadBalancerName": "web"}
        elb.create_load_balancer(
            Listeners=[{"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 80}], **name, **place
        )
    else:
        elb = sandbox.client("elbv2")
        made = elb.create_load_balancer(Name="web", Type=kind, **place)["LoadBalancers"][0]
        name = {"LoadBalancerArn": made["LoadBalancerArn"]}
    with refused("DependencyViolation"):
        ec2.delete_subnet(SubnetId=net.subnets[0])
    with refused("DependencyViolation"):
        ec2.delete_security_group(GroupId=net.group)
    held = ec2.describe_network_interfaces()["NetworkInterfaces"][0]
    assert held["RequesterManaged"] and held["Description"].startswith("ELB ")
    with refused("InvalidNetworkInterface.InUse"):
        ec2.delete_network_interface(NetworkInterfaceId=held["NetworkInterfaceId"])
    elb.delete_load_balancer(**name)
    for subnet in net.subnets:
        ec2.delete_subnet(SubnetId=subnet)
    with refused("DependencyViolation"):
        ec2.delete_vpc(VpcId=net.vpc)
    ec2.delete_security_group(GroupId=net.group)
    ec2.delete_vpc(VpcId=net.vpc)
    assert sandbox.inventory() == {}


def test_a_rule_that_names_a_group_blocks_it(sandbox):
    ec2, net = sandbox.client("ec2"), make_network(sandbox)
    other = ec2.create_security_group(VpcId=net.vpc, GroupName="db", Description="db")["GroupId"]
    rule = {
        "GroupId": other,
        "IpPermissions": [{"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": net.group}]}],
    }
    ec2.authorize_security_group_ingress(**rule)
    with refused("DependencyViolation"):
        ec2.delete_security_group(GroupId=net.group)
    ec2.revoke_security_group_ingress(**rule)
    ec2.delete_security_group(GroupId=net.group)


def test_a_route_needs_an_attached_gateway_and_a_subnet_has_one_table(sandbox):
    ec2, net = sandbox.client("ec2"), make_network(sandbox)
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    first, second = (ec2.create_route_table(VpcId=net.vpc)["RouteTable"]["RouteTableId"] for _ in range(2))
    with refused("InvalidParameterValue", "different networks"):
        ec2.create_route(RouteTableId=first, DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)
    ec2.associate_route_table(RouteTableId=first, SubnetId=net.subnets[0])
    with refused("Resource.AlreadyAssociated"):
        ec2.associate_route_table(RouteTableId=second, SubnetId=net.subnets[0])


def test_a_nat_gateway_holds_its_address_and_is_found_by_its_own_tags_only(sandbox):
    ec2, net = sandbox.client("ec2"), make_network(sandbox)
    address = ec2.allocate_address()["AllocationId"]
    ec2.create_nat_gateway(SubnetId=net.subnets[0], AllocationId=address)
    assert ec2.describe_nat_gateways(Filter=[{"Name": "tag-key", "Values": ["team"]}])["NatGateways"] == []
    with refused("InvalidIPAddress.InUse"):
        ec2.release_address(AllocationId=address)


def test_a_rule_between_groups_keeps_its_description(sandbox):
    ec2, net = sandbox.client("ec2"), make_network(sandbox)
    pair = {"GroupId": net.group, "Description": "Between nodes"}
    ec2.authorize_security_group_ingress(
        GroupId=net.group, IpPermissions=[{"IpProtocol": "-1", "UserIdGroupPairs": [pair]}]
    )
    rules = ec2.describe_security_group_rules(Filters=[{"Name": "group-id", "Values": [net.group]}])
    assert [r.get("Description") for r in rules["SecurityGroupRules"] if not r["IsEgress"]] == [
        "Between nodes"
    ]


def test_a_vpcs_first_ipv6_range_opens_its_groups_outward(sandbox):
    ec2, net = sandbox.client("ec2"), make_network(sandbox)
    ec2.associate_vpc_cidr_block(VpcId=net.vpc, AmazonProvidedIpv6CidrBlock=True)
    rules = ec2.describe_security_group_rules(Filters=[{"Name": "group-id", "Values": [net.group]}])
    assert [rule.get("CidrIpv6") for rule in rules["SecurityGroupRules"]] == [None, "::/0"]


def test_a_groups_description_takes_no_apostrophe(sandbox):
    with refused("InvalidParameterValue", "description"):
        sandbox.client("ec2").create_security_group(GroupName="web", Description="the web's")


def test_a_buckets_name_is_free_again_after_a_reset(sandbox):
    for _ in range(2):
        sandbox.reset()
        sandbox.client("s3", "us-east-1").create_bucket(Bucket="bucket")
    assert kinds(sandbox) == ["bucket"]


def test_a_quota_stops_creation_until_it_is_raised(sandbox):
    ec2 = sandbox.client("ec2")
    for _ in range(5):
        ec2.allocate_address()
    with refused("AddressLimitExceeded"):
        ec2.allocate_address()
    quota = {"ServiceCode": "ec2", "QuotaCode": "L-0263D0A3"}
    sandbox.client("service-quotas").request_service_quota_increase(DesiredValue=6, **quota)
    ec2.allocate_address()
    assert sandbox.client("service-quotas").get_service_quota(**quota)["Quota"]["Value"] == 6


def scaling_group(sandbox, net, size=2, **data):
    iam = sandbox.client("iam")
    profile = iam.create_instance_profile(InstanceProfileName="nodes")["InstanceProfile"]["Arn"]
    data = {
        "ImageId": node_image(sandbox),
        "InstanceType": "m5.large",
        "IamInstanceProfile": {"Arn": profile},
        "NetworkInterfaces": [{"DeviceIndex": 0, "Groups": [net.group]}],
        "UserData": base64.b64encode(b"join").decode(),
        **data,
    }
    sandbox.client("ec2").create_launch_template(LaunchTemplateName="nodes", LaunchTemplateData=data)
    sandbox.client("autoscaling").create_auto_scaling_group(
        AutoScalingGroupName="nodes",
        LaunchTemplate={"LaunchTemplateName": "nodes"},
        MinSize=size,
        MaxSize=9,
        VPCZoneIdentifier=",".join(net.subnets),
        Tags=[{"Key": "team", "Value": "a", "PropagateAtLaunch": True}],
    )


def running(sandbox):
    found = sandbox.client("ec2").describe_instances(
        Filters=[{"Name": "instance-state-name", "Values": ["running"]}]
    )
    return [instance for reservation in found["Reservations"] for instance in reservation["Instances"]]


def test_a_scaling_group_launches_its_template_replaces_losses_and_leaves_nothing(sandbox):
    ec2, net = sandbox.client("ec2"), make_network(sandbox)
    before = kinds(sandbox)
    scaling_group(sandbox, net)
    first, second = running(sandbox)
    assert {first["SubnetId"], second["SubnetId"]} == set(net.subnets)
    assert [group["GroupId"] for group in first["SecurityGroups"]] == [net.group]
    assert first["CpuOptions"] == {"CoreCount": 1, "ThreadsPerCore": 2}
    assert first["IamInstanceProfile"]["Arn"].endswith("/nodes")
    assert {"Key": "team", "Value": "a"} in first["Tags"]
    user_data = ec2.describe_instance_attribute(InstanceId=first["InstanceId"], Attribute="userData")
    assert base64.b64decode(user_data["UserData"]["Value"]) == b"join"
    ec2.terminate_instances(InstanceIds=[first["InstanceId"]])
    assert len(running(sandbox)) == 2
    with refused("ResourceInUse"):
        sandbox.client("autoscaling").delete_auto_scaling_group(AutoScalingGroupName="nodes")
    sandbox.client("autoscaling").delete_auto_scaling_group(AutoScalingGroupName="nodes", ForceDelete=True)
    assert kinds(sandbox) == sorted([*before, "instance-profile", "launch-template"])


def test_a_scaling_group_stops_at_the_vcpu_quota_and_says_why(sandbox):
    sandbox.control("set_quota", service="ec2", code="L-1216C47A", value=4)
    scaling_group(sandbox, make_network(sandbox), size=3)
    assert len(running(sandbox)) == 2
    last = sandbox.client("autoscaling").describe_scaling_activities()["Activities"][0]
    assert last["StatusCode"] == "Failed" and "VcpuLimitExceeded" in last["StatusMessage"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ({"ImageId": "ami-0123"}, "does not exist"),
        ({"InstanceType": "m6g.large"}, "architecture"),
        ({"KeyName": "no"}, "'no'"),
    ],
)
def test_a_scaling_group_refuses_a_template_that_cannot_launch(sandbox, data, words):
    with refused("ValidationError", words):
        scaling_group(sandbox, make_network(sandbox), **data)


def test_a_newer_image_moves_the_parameter_and_keeps_the_old_image(sandbox):
    old = node_image(sandbox)
    sandbox.control("publish_images")
    images = sandbox.client("ec2").describe_images(ImageIds=[old, node_image(sandbox)])["Images"]
    assert images[0]["CreationDate"] < images[1]["CreationDate"]
    with refused("ParameterNotFound"):
        sandbox.client("ssm").get_parameter(Name=AL2023.replace("2023/x86_64/standard", "2"))


@pytest.mark.parametrize(
    ("region", "partition"),
    [("cn-north-1", "aws-cn"), ("us-gov-west-1", "aws-us-gov"), ("us-iso-east-1", "aws-iso")],
)
def test_other_partitions_have_their_own_arns_zones_and_offerings(sandbox, region, partition):
    iam, ec2 = sandbox.client("iam", region), sandbox.client("ec2", region)
    role = iam.create_role(RoleName="r", AssumeRolePolicyDocument=trust(Service="ec2.amazonaws.com"))["Role"]
    assert role["Arn"].startswith(f"arn:{partition}:iam:")
    iam.attach_role_policy(RoleName="r", PolicyArn=f"arn:{partition}:iam::aws:policy/AmazonEKSClusterPolicy")
    with refused("NoSuchEntity"):
        iam.attach_role_policy(RoleName="r", PolicyArn="arn:aws:iam::aws:policy/AmazonEKSClusterPolicy")
    zones = {zone["ZoneName"] for zone in ec2.describe_availability_zones()["AvailabilityZones"]}
    offers = ec2.describe_instance_type_offerings(
        LocationType="availability-zone", Filters=[{"Name": "instance-type", "Values": ["m5.large"]}]
    )
    assert {offer["Location"] for offer in offers["InstanceTypeOfferings"]} == zones
    ec2.create_subnet(
        VpcId=ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"],
        CidrBlock="10.0.0.0/24",
        AvailabilityZone=min(zones),
    )


def test_parameters_behave_as_a_lease_needs(sandbox):
    ssm, lease = sandbox.client("ssm"), {"Name": "/k/lease", "Type": "String"}
    assert ssm.put_parameter(Value="a", **lease)["Version"] == 1
    with refused("ParameterAlreadyExists"):
        ssm.put_parameter(Value="b", **lease)
    assert ssm.put_parameter(Value="b", Overwrite=True, **lease)["Version"] == 2
    assert ssm.get_parameter(Name="/k/lease:1")["Parameter"]["Value"] == "a"
    for value in ("x" * 4097, "{{x}}"):
        with refused("ValidationException"):
            ssm.put_parameter(Value=value, Overwrite=True, **lease)
    with refused("ValidationException"):
        ssm.put_parameter(Name="/k/a b", Value="a", Type="String")
    ssm.put_parameter(Name="/k-2/lease", Value="a", Type="String")
    assert [p["Name"] for p in ssm.get_parameters_by_path(Path="/k", Recursive=True)["Parameters"]] == [
        "/k/lease"
    ]


def policy(size):
    statement = {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::" + "b" * size}
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


def test_iam_holds_its_limits_and_delete_conflicts(sandbox):
    iam = sandbox.client("iam")
    with refused("ValidationError", "less than or equal to 64"):
        iam.create_role(RoleName="r" * 65, AssumeRolePolicyDocument=trust(AWS="*"))
    iam.create_role(RoleName="r", AssumeRolePolicyDocument=trust(AWS="*"))
    with refused("LimitExceeded", "6144"):
        iam.create_policy(PolicyName="big", PolicyDocument=policy(6144))
    iam.put_role_policy(RoleName="r", PolicyName="a", PolicyDocument=policy(6000))
    with refused("LimitExceeded", "10240"):
        iam.put_role_policy(RoleName="r", PolicyName="b", PolicyDocument=policy(6000))
    arns = [
        iam.create_policy(PolicyName=f"p{n}", PolicyDocument=policy(1))["Policy"]["Arn"] for n in range(11)
    ]
    with refused("LimitExceeded", "PoliciesPerRole"):
        for arn in arns:
            iam.attach_role_policy(RoleName="r", PolicyArn=arn)
    with refused("DeleteConflict"):
        iam.delete_policy(PolicyArn=arns[0])
    with refused("DeleteConflict"):
        iam.delete_role(RoleName="r")
    assert len(sandbox.inventory()["global/iam/role/r"]["AttachedPolicies"]) == 10


def test_only_a_trusted_caller_becomes_the_role(sandbox):
    iam, sts = sandbox.client("iam"), sandbox.client("sts")
    closed = iam.create_role(RoleName="closed", AssumeRolePolicyDocument=trust(Service="ec2.amazonaws.com"))
    with refused("AccessDenied"):
        sts.assume_role(RoleArn=closed["Role"]["Arn"], RoleSessionName="me")
    document = trust(AWS=sts.get_caller_identity()["Arn"])
    arn = iam.create_role(RoleName="admin", Path="/team/", AssumeRolePolicyDocument=document)["Role"]["Arn"]
    keys = sts.assume_role(RoleArn=arn, RoleSessionName="me")["Credentials"]
    assumed = boto3.client("sts", aws_access_key_id=keys["AccessKeyId"], aws_secret_access_key="x")
    assert assumed.get_caller_identity()["Arn"].endswith(":assumed-role/admin/me")


def test_queues_rules_keys_logs_and_buckets_answer_in_their_own_formats(sandbox):
    sqs, s3, logs = sandbox.client("sqs"), sandbox.client("s3"), sandbox.client("logs")
    sqs.create_queue(QueueName="q")
    with pytest.raises(sqs.exceptions.QueueDoesNotExist):
        sqs.get_queue_url(QueueName="other")
    sandbox.client("events").put_rule(Name="r", EventPattern='{"source": ["aws.ec2"]}')
    key = sandbox.client("kms").create_key()["KeyMetadata"]
    assert (
        sandbox.client("kms").describe_key(KeyId=key["Arn"])["KeyMetadata"]["CreationDate"]
        == key["CreationDate"]
    )
    logs.create_log_group(logGroupName="/g")
    with pytest.raises(logs.exceptions.ResourceAlreadyExistsException):
        logs.create_log_group(logGroupName="/g")
    s3.create_bucket(Bucket="bucket", CreateBucketConfiguration={"LocationConstraint": sandbox.region})
    s3.put_object(Bucket="bucket", Key="a/b c", Body=b"\0\xff")
    assert s3.get_object(Bucket="bucket", Key="a/b c")["Body"].read() == b"\0\xff"
    assert s3.head_object(Bucket="bucket", Key="a/b c")["ContentLength"] == 2
    assert kinds(sandbox) == ["bucket", "key", "log-group", "queue", "rule"]


def test_what_is_not_modelled_is_refused_by_name(sandbox):
    with refused("NotModelled", "dynamodb"):
        sandbox.client("dynamodb").list_tables()
    with refused("NotModelled", "ssm:ListDocuments"):
        sandbox.client("ssm").list_documents()
