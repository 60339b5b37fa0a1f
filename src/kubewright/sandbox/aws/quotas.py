"""Service Quotas, and the limits that the other services hold callers to."""

from __future__ import annotations

import re
import uuid
from functools import cache

from kubewright.sandbox.core import AwsError, Context, Json, Service, control, operation

VPCS = ("vpc", "L-F678F1CE")
INTERNET_GATEWAYS = ("vpc", "L-A4707A72")
NAT_GATEWAYS = ("vpc", "L-FE5A380F")
ADDRESSES = ("ec2", "L-0263D0A3")
ROLES = ("iam", "L-FE177D64")
POLICIES_PER_ROLE = ("iam", "L-0DA4ABF3")
TRUST_POLICY_SIZE = ("iam", "L-C07B4B0D")
STACKS = ("cloudformation", "L-0485CB21")
SCALING_GROUPS = ("autoscaling", "L-CDE20ADC")

# By the letters that an instance type starts with: the family's name, and its on-demand and spot quotas.
_VCPUS = {
    "inf": ("Inf", "L-1945791B", "L-B5D1601B"),
    "trn": ("Trn", "L-2C3B7624", "L-6B0D517C"),
    "dl": ("DL", "L-6E869C2A", "L-85EED4F7"),
    "g|gr|vt": ("G and VT", "L-DB2E81BA", "L-3819A6DF"),
    "p": ("P", "L-417A185B", "L-7212CCBC"),
    "f": ("F", "L-74FC7D96", "L-88CF9481"),
    "x": ("X", "L-7295265B", "L-E3A00192"),
    "": ("Standard (A, C, D, H, I, M, R, T, Z)", "L-1216C47A", "L-34B43A08"),
}
# AWS's defaults, but for vCPUs: a new account has almost none, so these are those of an account in use.
_QUOTAS: dict[tuple[str, str], tuple[str, float]] = {
    VPCS: ("VPCs per Region", 5),
    INTERNET_GATEWAYS: ("Internet gateways per Region", 5),
    NAT_GATEWAYS: ("NAT gateways per Availability Zone", 5),
    ADDRESSES: ("EC2-VPC Elastic IPs", 5),
    ROLES: ("Roles per account", 1000),
    POLICIES_PER_ROLE: ("Managed policies per role", 10),
    TRUST_POLICY_SIZE: ("Role trust policy length", 2048),
    STACKS: ("Stack count", 2000),
    SCALING_GROUPS: ("Auto Scaling groups per region", 500),
    ("eks", "L-1194D53C"): ("Clusters", 100),
    ("eks", "L-6D54EA21"): ("Managed node groups per cluster", 30),
    ("eks", "L-BD136A63"): ("Nodes per managed node group", 450),
    ("eks", "L-33415657"): ("Fargate profiles per cluster", 10),
    **{("ec2", code): (f"Running On-Demand {name} instances", 1920) for name, code, _ in _VCPUS.values()},
    **{("ec2", code): (f"All {name} Spot Instance Requests", 1920) for name, _, code in _VCPUS.values()},
}


@cache
def vcpu_quota(instance_type: str, spot: bool) -> tuple[str, str]:
    codes = next(v for start, v in _VCPUS.items() if not start or re.match(rf"({start})\d", instance_type))
    return "ec2", codes[2] if spot else codes[1]


class Quotas(Service):
    name = "service-quotas"

    def reset(self) -> None:
        self._values: dict[tuple[str, str], float] = {}

    def value(self, ctx: Context, service: str, code: str) -> int:
        return int(self._values.get((service, code), _QUOTAS[service, code][1]))

    @control
    def set_quota(self, service: str, code: str, value: float) -> None:
        self._describe(self.host.context("us-east-1"), service, code)
        self._values[service, code] = value

    def _describe(self, ctx: Context, service: str, code: str) -> Json:
        if (service, code) not in _QUOTAS:
            raise AwsError("NoSuchResourceException", f"The sandbox has no quota {code} for {service}.")
        return {
            "ServiceCode": service,
            "QuotaCode": code,
            "QuotaArn": ctx.arn("servicequotas", f"{service}/{code}"),
            "QuotaName": _QUOTAS[service, code][0],
            "Value": self.value(ctx, service, code),
            "Unit": "None",
            "Adjustable": True,
            "GlobalQuota": service == "iam",
        }

    @operation
    def get_service_quota(self, ctx: Context, params: Json) -> Json:
        return {"Quota": self._describe(ctx, params["ServiceCode"], params["QuotaCode"])}

    @operation
    def get_aws_default_service_quota(self, ctx: Context, params: Json) -> Json:
        key = params["ServiceCode"], params["QuotaCode"]
        return {"Quota": self._describe(ctx, *key) | {"Value": _QUOTAS[key][1]}}

    @operation
    def list_service_quotas(self, ctx: Context, params: Json) -> Json:
        keys = [
            k for k in _QUOTAS if k[0] == params["ServiceCode"] and params.get("QuotaCode") in (None, k[1])
        ]
        return {"Quotas": [self._describe(ctx, *key) for key in keys]}

    @operation
    def request_service_quota_increase(self, ctx: Context, params: Json) -> Json:
        quota = self._describe(ctx, params["ServiceCode"], params["QuotaCode"])
        if params["DesiredValue"] <= quota["Value"]:
            raise AwsError(
                "IllegalArgumentException", "You must provide a quota value greater than the current one."
            )
        self._values[params["ServiceCode"], params["QuotaCode"]] = params["DesiredValue"]
        return {"RequestedQuota": quota | params | {"Id": uuid.uuid4().hex, "Status": "APPROVED"}}
