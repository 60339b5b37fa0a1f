"""Runs a program as a user would, and measures it."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kubewright.sandbox import Sandbox
from tests.support.sandbox import Account
from tests.support.shared import SHARED

KUBEWRIGHT = str(Path(sys.executable).with_name("kubewright"))
NO_ACCOUNT = {
    "AWS_ACCESS_KEY_ID": "none",
    "AWS_SECRET_ACCESS_KEY": "none",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "CHECKPOINT_DISABLE": "1",
}


@dataclass(frozen=True)
class Ran:
    seconds: float
    megabytes: float


def run(*command: object, env: dict[str, str], cwd: Path | None = None) -> Ran:
    with tempfile.TemporaryFile("w+") as said:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=said, stderr=said
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        if status:
            said.seek(0)
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{said.read()[-2000:]}")
    return Ran(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def median(times: int, *command: object, env: dict[str, str], cwd: Path | None = None) -> Ran:
    """After one run that fills the caches."""
    runs = [run(*command, env=env, cwd=cwd) for _ in range(times + 1)][1:]
    return Ran(statistics.median(each.seconds for each in runs), max(each.megabytes for each in runs))


@contextmanager
def folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@dataclass(frozen=True)
class Bench:
    """An empty account with its quotas raised, and a folder to work in."""

    account: Account
    folder: Path

    @property
    def env(self) -> dict[str, str]:
        """Karpenter's CRDs come from this machine, so that no download is timed."""
        crds = SHARED / "karpenter"
        mirror = {"KUBEWRIGHT_KARPENTER_CRDS": str(crds)}
        if not crds.is_dir():
            mirror = {
                "KUBEWRIGHT_KARPENTER_CRDS": str(self.account.directory / "karpenter-crds"),
                "KUBEWRIGHT_KARPENTER_CRDS_UNPINNED": "1",
            }
        return {**self.account.env, **mirror, "HOME": str(self.folder)}

    def kubewright(self, *arguments: object) -> Ran:
        return run(KUBEWRIGHT, *arguments, env=self.env, cwd=self.folder)

    def calls(self) -> list[dict]:
        """Those since the last time this was asked."""
        calls = self.account.calls()
        self.account.control("clear_calls")
        return calls


_QUOTAS = {
    "vpc": ("L-F678F1CE", "L-A4707A72", "L-FE5A380F"),
    "ec2": ("L-0263D0A3",),
    "eks": ("L-6D54EA21",),
}


@contextmanager
def sandbox(time_scale: float = 0, *, kubernetes: bool = True) -> Iterator[Bench]:
    with folder() as place:
        server = Sandbox.start(place / "sandbox", time_scale=time_scale, kubernetes=kubernetes)
        try:
            for service, codes in _QUOTAS.items():
                for code in codes:
                    server.control("set_quota", service=service, code=code, value=200)
            yield Bench(Account(server), place)
        finally:
            server.stop()
