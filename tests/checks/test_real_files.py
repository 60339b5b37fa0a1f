"""No file of a real user, and none of eksctl's examples, gets an error that it does not deserve."""

import re

from kubewright.blueprint.build import build
from kubewright.checks import check, check_blueprint
from kubewright.config.reader import load
from kubewright.errors import InvalidConfig
from kubewright.snapshot.offline import offline
from tests.support.shared import corpus_files, eksctl_examples, needs_shared

# By a word in the variable's name; the first that fits.
VALUES = {
    "REGION": "us-west-2",
    "VERSION": "1.32",
    "ACCOUNT": "123456789012",
    "POLICY_ARN": "arn:aws:iam::123456789012:policy/demo",
    "IDC_INSTANCE": "arn:aws:sso:::instance/demo",
    "ARN": "arn:aws:iam::123456789012:role/demo",
    "AZS": "us-west-2a, us-west-2b",
    "AZ": "us-west-2a",
    "AMI": "ami-0123456789abcdef0",
    "SUBNET": "subnet-0123456789abcdef0",
    "": "demo",
}
DESERVED = {
    # Placeholders that were never filled in.
    "aws-samples__aws-do-eks__5": {"node-group"},
    "aws-samples__awsome-distributed-training__1": {"invalid-name"},
    **{f"aws-samples__awsome-distributed-training__{n}": {"invalid-value"} for n in range(2, 9)},
    "aws__amazon-vpc-cni-k8s__1": {"invalid-name"},
    "aws__amazon-vpc-cni-k8s__2": {"invalid-name", "ami-family"},
    "aws__amazon-vpc-cni-k8s__3": {"invalid-name", "invalid-arn", "invalid-value"},
    # An ami with no amiFamily, and Ubuntu 20.04 on today's Kubernetes: eksctl refuses both.
    "Hosh20__gitpod-eks-guide__1": {"node-group"},
    "aws-samples__aws-do-eks__3": {"node-group"},
    "aws-samples__ha-nodeport-floatingip-solution-eks-localzone-outpost__1": {"node-group"},
    "aws-samples__aws-eks-se-samples__3": {"ami-family"},
    # What kubewright does not do.
    "davivcgarcia__eks-fluxcd-boostrap__1": {"gitops"},
    "12-gitops-toolkit": {"gitops"},
    "29-cluster-with-karpenter": {"karpenter-version"},
}


def errors_of(path):
    names = re.findall(r"\$\{?([A-Za-z_]\w+)", path.read_text())
    variables = {
        name: next(value for word, value in VALUES.items() if word in name.upper()) for name in names
    }
    config = load(path, variables=variables)
    snapshot = offline(config, config.metadata.region or "us-west-2")
    findings = check(config, snapshot)
    if all(finding.severity == "warning" for finding in findings):
        try:
            findings += check_blueprint(config, build(config, snapshot), snapshot)
        except InvalidConfig as error:
            findings += error.findings
    return [finding for finding in findings if finding.severity == "error"]


@needs_shared
def test_only_the_files_named_here_get_errors():
    found = {
        path.stem: {finding.id for finding in errors_of(path)} for path in corpus_files() + eksctl_examples()
    }
    assert {name: ids for name, ids in found.items() if ids} == DESERVED
