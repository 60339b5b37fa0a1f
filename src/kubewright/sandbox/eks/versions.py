"""The Kubernetes versions that EKS offers. The table is fixed: the calendar does not move it."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from kubewright.sandbox.core import Context, Json, control
from kubewright.sandbox.eks.base import Eks, served
from kubewright.sandbox.eks.state import invalid

OLDEST_KNOWN, OLDEST, OLDEST_STANDARD, DEFAULT, NEWEST = 23, 31, 34, 35, 36


def minor(version: str) -> int:
    major, _, rest = version.partition(".")
    return int(rest) if major == "1" and rest.isdigit() else -1


def _information(number: int, oldest: int) -> Json:
    released = datetime(2025, 10, 2, tzinfo=UTC) + timedelta(days=121 * (number - 34))
    support = "STANDARD_SUPPORT" if number >= OLDEST_STANDARD else "EXTENDED_SUPPORT"
    support = support if number >= oldest else "UNSUPPORTED"
    return {
        "clusterVersion": f"1.{number}",
        "clusterType": "eks",
        "defaultPlatformVersion": "eks.1",
        "defaultVersion": number == DEFAULT,
        "releaseDate": released,
        "endOfStandardSupportDate": released + timedelta(days=426),
        "endOfExtendedSupportDate": released + timedelta(days=791),
        "status": support,
        "versionStatus": support,
        "kubernetesPatchVersion": f"1.{number}.0",
    }


class Versions(Eks):
    def reset(self) -> None:
        self.oldest = OLDEST

    def require_offered(self, version: str) -> None:
        if not self.oldest <= minor(version) <= NEWEST:
            raise invalid(f"unsupported Kubernetes version {version}")

    @control
    def oldest_version(self, version: str = f"1.{OLDEST}") -> Json:
        """Offer versions back to this one. With no argument, the old ones expire again."""
        if not OLDEST_KNOWN <= minor(version) <= DEFAULT:
            raise invalid(f"Give a version from 1.{OLDEST_KNOWN} to 1.{DEFAULT}.")
        self.oldest = minor(version)
        return {}

    @served
    def describe_cluster_versions(self, ctx: Context, params: Json) -> Json:
        versions = [_information(number, self.oldest) for number in range(NEWEST, OLDEST_KNOWN - 1, -1)]
        status = params.get("versionStatus") or params.get("status", "").upper().replace("-", "_")
        if names := params.get("clusterVersions"):
            versions = [v for v in versions if v["clusterVersion"] in names]
        elif not params.get("includeAll") and not status:
            versions = [v for v in versions if v["versionStatus"] != "UNSUPPORTED"]
        if status:
            versions = [v for v in versions if v["versionStatus"] == status]
        if params.get("defaultOnly"):
            versions = [v for v in versions if v["defaultVersion"]]
        return {"clusterVersions": versions}
