"""Whether Karpenter's controller would have come up."""

from __future__ import annotations

import json
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from kubewright.sandbox.core import AwsError, Json, times
from kubewright.sandbox.kubernetes.objects import Objects, is_ending, is_ready, labels_of, namespace_of

if TYPE_CHECKING:
    from kubewright.sandbox.eks.state import Cluster

_NEEDED_ACTIONS = ("ec2:DescribeInstanceTypes", "ec2:CreateFleet", "ec2:TerminateInstances", "iam:PassRole")


def is_controller(pod: Json) -> bool:
    return labels_of(pod).get("app.kubernetes.io/name") == "karpenter"


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _document(policy: Any) -> Json:
    document: Json = json.loads(unquote(policy)) if isinstance(policy, str) else policy
    return document


class Health:
    def __init__(self, cluster: Cluster, objects: Objects) -> None:
        self._cluster, self._ctx, self._objects = cluster, cluster.ctx, objects
        self._started: dict[str, bool] = {}
        self._verdicts: dict[tuple[object, ...], str] = {}

    @property
    def running(self) -> bool:
        return any(is_controller(p) and is_ready(p) and not is_ending(p) for p in self._objects.all("Pod"))

    def trouble(self, pod: Json) -> str:
        if not is_controller(pod):
            return ""
        uid = pod["metadata"]["uid"]
        if uid not in self._started:
            self._started[uid] = self._ctx.clock.scale == 0
            self._ctx.clock.spawn(self._start, uid)
        return self._misconfiguration(pod) if self._started[uid] else "The controller is starting."

    def _start(self, uid: str) -> None:
        self._ctx.clock.sleep(times.KARPENTER_CONTROLLER.create)
        self._started[uid] = True
        self._cluster.plane.wake()

    def _misconfiguration(self, pod: Json) -> str:
        cluster, namespace = self._cluster, namespace_of(pod)
        env = {entry["name"]: entry.get("value") for entry in pod["spec"]["containers"][0].get("env", [])}
        if env.get("CLUSTER_NAME") != cluster.name:
            return f"CLUSTER_NAME is {env.get('CLUSTER_NAME')}, not {cluster.name}."
        account, subject = pod["spec"].get("serviceAccountName", "default"), ""
        with self._ctx.locked():
            roles = {
                (a.facts["namespace"], a.facts["serviceAccount"]): a.facts
                for a in cluster.associations.values()
            }
        agent = "eks-pod-identity-agent" in cluster.addons and not pod["spec"]["nodeName"].startswith(
            "fargate-"
        )
        role = roles.get((namespace, account), {}).get("roleArn") if agent else None
        if not role:
            metadata = (self._objects.get("ServiceAccount", account, namespace) or {}).get("metadata", {})
            role = metadata.get("annotations", {}).get("eks.amazonaws.com/role-arn")
            subject = f"system:serviceaccount:{namespace}:{account}"
        if not role:
            return (
                "It has no credentials: no role on its service account, and no pod identity with its agent."
            )
        key = (role, subject, env.get("INTERRUPTION_QUEUE"), cluster.fleet.iam_writes)
        if key not in self._verdicts:
            try:
                self._verdicts[key] = self._role_trouble(role.rpartition("/")[2], subject)
                if queue := env.get("INTERRUPTION_QUEUE"):
                    self._ctx.call("sqs", "GetQueueUrl", QueueName=queue)
            except AwsError as error:
                self._verdicts[key] = str(error)
        return self._verdicts[key]

    def _role_trouble(self, name: str, subject: str) -> str:
        """Conditions and resources in its policies are not evaluated."""
        trust = json.dumps(
            _document(self._ctx.call("iam", "GetRole", RoleName=name)["Role"]["AssumeRolePolicyDocument"])
        )
        if subject:
            issuer = urlsplit(self._cluster.facts.get("identity", {}).get("oidc", {}).get("issuer", ""))
            provider = self._ctx.arn("iam", f"oidc-provider/{issuer.hostname}{issuer.path}")
            self._ctx.call("iam", "GetOpenIDConnectProvider", OpenIDConnectProviderArn=provider)
            if f'"{provider}"' not in trust or f'"{subject}"' not in trust:
                return f"The role {name} does not trust {subject} from {provider}."
        statements = [s for policy in self._policies(name) for s in _listed(_document(policy)["Statement"])]
        allowed = [
            action for s in statements if s["Effect"] == "Allow" for action in _listed(s.get("Action", []))
        ]
        lacking = [needed for needed in _NEEDED_ACTIONS if not any(fnmatchcase(needed, a) for a in allowed)]
        return f"The role {name} does not allow {', '.join(lacking)}." if lacking else ""

    def _policies(self, role: str) -> list[Any]:
        call = self._ctx.call
        names = call("iam", "ListRolePolicies", RoleName=role)["PolicyNames"]
        policies = [
            call("iam", "GetRolePolicy", RoleName=role, PolicyName=name)["PolicyDocument"] for name in names
        ]
        for attached in call("iam", "ListAttachedRolePolicies", RoleName=role)["AttachedPolicies"]:
            arn = attached["PolicyArn"]
            version = call("iam", "GetPolicy", PolicyArn=arn)["Policy"]["DefaultVersionId"]
            policies.append(
                call("iam", "GetPolicyVersion", PolicyArn=arn, VersionId=version)["PolicyVersion"]["Document"]
            )
        return policies
