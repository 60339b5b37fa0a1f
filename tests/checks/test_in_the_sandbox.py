"""The checks and the account's reader agree: what is wrong in an account comes out as a finding."""

from kubewright.checks import check
from kubewright.clients.aws import Aws
from kubewright.config import ClusterConfig
from kubewright.snapshot import live
from tests.support.placeholders import fill


def errors(config):
    findings = check(config, live.read(config, Aws("us-west-2")))
    return {(finding.id, finding.field) for finding in findings if finding.severity == "error"}


def test_what_the_file_names_and_the_account_lacks_is_found(sandbox):
    account = sandbox.client("sts").get_caller_identity()["Account"]
    key = f"arn:aws:kms:us-west-2:{account}:key/00000000-0000-0000-0000-000000000000"
    config = ClusterConfig.from_data(
        {
            "metadata": {"name": "demo"},
            "iam": {"serviceRoleARN": f"arn:aws:iam::{account}:role/absent"},
            "secretsEncryption": {"keyARN": key},
            "addons": [{"name": "coredns", "version": "v0.0.1"}, {"name": "absent"}],
            "managedNodeGroups": [
                {"name": "a", "instanceType": "m5.larg", "ssh": {"publicKeyName": "absent"}}
            ],
        }
    )
    assert errors(config) == {
        ("not-found", "iam.serviceRoleARN"),
        ("not-found", "secretsEncryption.keyARN"),
        ("addon-version", "addons[0].version"),
        ("not-found", "addons[1].name"),
        ("not-found", "managedNodeGroups[0].instanceType"),
        ("not-found", "managedNodeGroups[0].ssh.publicKeyName"),
    }


def test_a_vpc_passes_until_it_loses_its_dns_and_its_way_out(sandbox, tmp_path):
    groups = [{"name": "a", "privateNetworking": True}]
    data = {"metadata": {"name": "demo"}, "vpc": {"id": "vpc-1"}, "managedNodeGroups": groups}
    config = fill(sandbox, data, tmp_path).config
    assert errors(config) == set()

    ec2 = sandbox.client("ec2")
    ec2.modify_vpc_attribute(VpcId=config.vpc.id, EnableDnsHostnames={"Value": False})
    for table in ec2.describe_route_tables()["RouteTables"]:
        if any("NatGatewayId" in route for route in table["Routes"]):
            ec2.delete_route(RouteTableId=table["RouteTableId"], DestinationCidrBlock="0.0.0.0/0")
    assert errors(config) == {("vpc-dns", "vpc.id"), ("no-route", "managedNodeGroups[0]")}


def test_a_denied_read_is_a_warning_and_proves_nothing(sandbox):
    account = sandbox.client("sts").get_caller_identity()["Account"]
    role = f"arn:aws:iam::{account}:role/absent"
    config = ClusterConfig.from_data({"metadata": {"name": "demo"}, "iam": {"serviceRoleARN": role}})
    sandbox.fault("deny", action="iam:GetRole")
    findings = check(config, live.read(config, Aws("us-west-2")))
    assert {finding.severity for finding in findings} == {"warning"}
    assert any(finding.id == "check-denied" and "iam:GetRole" in finding.message for finding in findings)
