"""What a file rules out of the live cluster's config."""

from kubewright.convert.over import cluster_over, part_over

EBS = "arn:aws:iam::aws:policy/service-role/AmazonEBSCSIDriverPolicy"


def test_moving_an_addon_to_pod_identity_lets_go_of_its_oidc_role():
    live = {"name": "a", "version": "v1", "attachPolicyARNs": [EBS]}
    assert part_over("addon", live, {"useDefaultPodIdentityAssociations": True}) == {
        "name": "a",
        "version": "v1",
    }
    assert part_over("addon", live, {"useDefaultPodIdentityAssociations": False}) == live


def test_switching_a_well_known_policy_off_takes_its_arn_off_the_role():
    live = {"attachPolicyARNs": ["mine", EBS]}
    file = {"wellKnownPolicies": {"ebsCSIController": False}}
    assert part_over("serviceaccount", live, file) == {"attachPolicyARNs": ["mine"]}


def test_a_private_cluster_whose_first_run_was_cut_short_does_not_stay_open():
    live = {"vpc": {"clusterEndpoints": {"publicAccess": True}}}
    assert cluster_over(live, {"privateCluster": {"enabled": True}}) == {"vpc": {}}
    assert cluster_over(live, {}) == live
