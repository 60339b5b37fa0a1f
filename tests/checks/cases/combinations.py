"""Cases for the findings about add-ons, and fields that do not go together."""

from tests.checks.cases.making import (
    ACCOUNT_WITH,
    ONLINE,
    ROLE,
    RUNNING,
    WEB,
    arns,
    error,
    group,
    meta,
    warning,
)
from tests.support.described_account import OUTPOST, account, running

CASES = [
    error("addon-version", "addons[0].version", "addons: [{name: coredns, version: <1.8|1.9>}]", ONLINE),
    error(
        "addon-version",
        "addons[0].version",
        meta("version: <1.31|1.32>") + "addons: [{name: coredns, version: v2.0.0}]",
        ONLINE,
    ),
    error(
        "addon-version",
        "addons[0].version",
        "addons: [{name: coredns, version: v1.0.0}]",
        RUNNING,
        account(running(addons={"coredns": {"addonVersion": "v1.0.0-eksbuild.1"}})),
    ),
    error(
        "addon-configuration",
        "addons[0].configurationValues",
        """addons: [{name: coredns, configurationValues: '{"replicaCount": 3<|}>'}]""",
    ),
    error(
        "no-cni",
        "addonsConfig.disableDefaultAddons",
        "addonsConfig: {disableDefaultAddons: true}\naddons: [<|{name: vpc-cni}>]\n" + group(""),
    ),
    error(
        "conflicting-fields",
        "vpc.autoAllocateIPv6",
        "kubernetesNetworkConfig: {ipFamily: IPv<6|4>}\nvpc: {autoAllocateIPv6: true}",
    ),
    error(
        "conflicting-fields",
        "fargateProfiles",
        f"<outpost: {{controlPlaneOutpostARN: '{OUTPOST}'}}|>\n"
        "fargateProfiles: [{name: a, selectors: [{namespace: a}]}]",
    ),
    error(
        "conflicting-fields",
        "autoModeConfig.nodePools",
        "autoModeConfig: {enabled: <false|true>, nodePools: [system]}",
    ),
    error(
        "conflicting-fields",
        "addons[0].attachPolicyARNs",
        f"addons: [{{name: a, <serviceAccountRoleARN: '{ROLE}', |>attachPolicyARNs: {arns(1)}}}]",
    ),
    error(
        "conflicting-fields",
        f"{WEB}.iam.withAddonPolicies",
        group("disablePodIMDS: true, iam: {withAddonPolicies: {ebs: <true|false>}}"),
    ),
    error("incomplete", WEB, "privateCluster: {enabled: true}\n" + group("privateNetworking: <false|true>")),
    error(
        "incomplete", "iam.serviceAccounts[0]", ACCOUNT_WITH % "wellKnownPolicies: {autoScaler: <false|true>}"
    ),
    error(
        "incomplete",
        "cloudWatch.clusterLogging.logRetentionInDays",
        "cloudWatch: {clusterLogging: {logRetentionInDays: 7, enableTypes: [<|api>]}}",
    ),
    warning(
        "no-effect",
        "nodeGroups[0].updateConfig",
        group("updateConfig: {maxUnavailable: 1}", "<nodeGroups|managedNodeGroups>"),
    ),
    error("gitops", "gitops", "<gitops: {flux: {gitProvider: github, flags: {owner: me}}}|>"),
]
