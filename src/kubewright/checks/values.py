"""Single values that AWS would refuse: ARNs, choices and ranges."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from kubewright.checks.subject import Stated, Subject
from kubewright.config.problems import nearest
from kubewright.errors import Finding

_NAMES_AN_ARN = re.compile(r"(?i:arns?|permissionsBoundary)$")
_ARN = re.compile(r"arn:(?P<partition>aws[-a-z]*):(?P<service>[-a-z0-9]+):[-a-z0-9]*:([0-9]{12}|aws|):\S.*")
# By the end of the field's name: what the ARN must hold, and what to call it.
_ARN_KINDS = {
    "rolearn": (r":iam::\w+:role/", "an IAM role"),
    "instanceprofilearn": (r":iam::\w+:instance-profile/", "an instance profile"),
    "policyarns": (r":iam::\w+:policy/", "an IAM policy"),
    "policyarn": (r":eks:.*:cluster-access-policy/", "an EKS access policy"),
    "principalarn": (r":iam::", "an IAM role or user, not a session"),
    "keyarn": (r":kms:", "a KMS key"),
    "outpostarn": (r":outposts:", "an Outpost"),
}

_CHOICES: Mapping[str, Sequence[str | int]] = {
    "logRetentionInDays": (
        0, 1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288,
        3653,
    ),
    "asgSuspendProcesses": (
        "Launch", "Terminate", "AddToLoadBalancer", "AlarmNotification", "AZRebalance", "HealthCheck",
        "InstanceRefresh", "ReplaceUnhealthy", "ScheduledActions",
    ),
    "accessConfig.accessEntries.type": (
        "STANDARD", "EC2", "EC2_LINUX", "EC2_WINDOWS", "FARGATE_LINUX", "HYBRID_LINUX", "HYPERPOD_LINUX",
    ),
    "autoModeConfig.nodePools": ("general-purpose", "system"),
    "deletePropagationPolicy": ("RETAIN",),
    "granularity": ("1Minute",),
    "repairAction": ("Replace", "Reboot", "NoAction"),
    "spreadLevel": ("host", "rack"),
    "iamIdentityMappings.serviceName": ("emr-containers",),
}  # fmt: skip
_RANGES = {
    "timeoutMinutes": (120, 10_080),
}
_FORMS = {
    "metadata.region": (r"[a-z]+(-[a-z]+)+-[0-9]+", "Write a region such as us-west-2."),
    "issuerURL": (r"https://[^?#\s]+", "Write an https:// URL with no query."),
    "vpcGatewayID": (r"(tgw|vgw)-.+", "Name a transit gateway (tgw-) or a virtual private gateway (vgw-)."),
    "metadata.account": (r"[0-9]{12}", "Write the account's 12 digits."),
}


def check(subject: Subject) -> Iterator[Finding]:
    for each in subject.stated:
        if each.pattern.startswith("karpenter.") or ".status." in each.pattern:
            continue
        if isinstance(each.value, str) and _NAMES_AN_ARN.search(each.key):
            yield from _arn(subject, each)
        elif fix := _fix(each):
            yield subject.finding("invalid-value", each.path, f"cannot be {each.value!r}.", fix)


def _fix(each: Stated) -> str | None:
    choices = _CHOICES.get(each.pattern) or _CHOICES.get(each.key)
    if choices and each.value not in choices:
        meant = nearest(each.value, map(str, choices)) if isinstance(each.value, str) else None
        return f"Did you mean {meant}?" if meant else f"Use one of: {', '.join(map(str, choices))}."
    if each.key in _RANGES and not _RANGES[each.key][0] <= each.value <= _RANGES[each.key][1]:
        return "Use {:,} to {:,}.".format(*_RANGES[each.key])
    form = _FORMS.get(each.pattern) or _FORMS.get(each.key)
    return form[1] if form and not re.fullmatch(form[0], each.value) else None


def _arn(subject: Subject, each: Stated) -> Iterator[Finding]:
    partition = subject.snapshot.account.partition
    parts = _ARN.fullmatch(each.value)
    kind = next((kind for end, kind in _ARN_KINDS.items() if each.key.lower().endswith(end)), None)
    if not parts:
        cause, fix = "is not a whole ARN", f"Write it as arn:{partition}:SERVICE:REGION:ACCOUNT:RESOURCE."
    elif parts["partition"] != partition:
        cause, fix = "is of another partition", f"Start it with arn:{partition}: in this region."
    elif kind and not re.search(kind[0], each.value):
        cause, fix = "names another kind of thing", f"Name {kind[1]}."
    else:
        return
    # An export may be a template for others to fill in, so offline a placeholder only gets a warning.
    lenient = subject.snapshot.offline and each.value.startswith("arn:")
    harmless = lenient or each.pattern.startswith("iamIdentityMappings") or subject.in_use(each.value)
    yield subject.finding(
        "invalid-arn", each.path, f"{cause}: {each.value}.", fix, "warning" if harmless else "error"
    )
