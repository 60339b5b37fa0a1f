"""Starting, finding, controlling and stopping a sandbox from another process."""

from __future__ import annotations

import fcntl
import http.client
import json
import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_START_SECONDS = 120
_STOP_SECONDS = 30


class SandboxError(Exception):
    """Its message gives the cause and what to do."""


def default_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kubewright" / "sandbox"


def _is_running(directory: Path) -> bool:
    try:
        with (directory / "lock").open("r") as lock:
            fcntl.lockf(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        return True
    return False


@dataclass(frozen=True)
class Sandbox:
    directory: Path
    url: str
    pid: int
    time_scale: float
    kubernetes: bool

    @classmethod
    def find(cls, directory: Path) -> Sandbox | None:
        try:
            state = json.loads((directory / "state.json").read_text())
        except (OSError, ValueError):
            return None
        return cls(directory.resolve(), **state) if _is_running(directory) else None

    @classmethod
    def start(
        cls,
        directory: Path,
        *,
        time_scale: float = 0,
        kubernetes: bool = True,
        port: int = 0,
        detach: bool = False,
    ) -> Sandbox:
        """Unless it is detached, the sandbox ends when this process does."""
        if not (find_spec("moto") and find_spec("cfnlint")):
            raise SandboxError(
                "The sandbox is not installed. In kubewright's clone, run: pip install '.[sandbox]'"
            )
        if _is_running(directory):
            raise SandboxError(f"A sandbox already runs in {directory}. Stop it, or choose another --dir.")
        command = [sys.executable, "-m", "kubewright.sandbox", f"--dir={directory}", f"--port={port}"]
        command += [f"--time-scale={time_scale}", *([] if kubernetes else ["--no-kubernetes"])]
        command += [] if detach else [f"--owner={os.getpid()}"]
        try:
            directory.mkdir(parents=True, exist_ok=True, mode=0o700)
            (directory / "state.json").unlink(missing_ok=True)
            with (directory / "log").open("w") as log:
                process = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
                )
        except OSError as error:
            raise SandboxError(
                f"The sandbox cannot use {directory}: {error.strerror}. Choose another --dir."
            ) from None
        threading.Thread(target=process.wait, daemon=True).start()
        deadline = time.monotonic() + _START_SECONDS
        while process.returncode is None and time.monotonic() < deadline:
            if found := cls.find(directory):
                return found
            time.sleep(0.02)
        process.kill()
        cause = ["it took too long", *(directory / "log").read_text().splitlines()][-1]
        raise SandboxError(f"The sandbox did not start: {cause}. See {directory / 'log'}.")

    def stop(self) -> None:
        for number in (signal.SIGTERM, signal.SIGKILL):
            if _is_running(self.directory):
                os.kill(self.pid, number)
            deadline = time.monotonic() + _STOP_SECONDS
            while _is_running(self.directory) and time.monotonic() < deadline:
                time.sleep(0.02)

    def environment(self, region: str = "us-west-2") -> dict[str, str]:
        """What points any AWS tool here, and hides the user's real profiles from it."""
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "sandbox",
            "AWS_SECRET_ACCESS_KEY": "sandbox",
            "AWS_REGION": region,
            "AWS_DEFAULT_REGION": region,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def control(self, name: str, /, **arguments: Any) -> Any:
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"))
        try:
            connection.request("POST", f"/_sandbox/{name}", json.dumps(arguments))
            reply = connection.getresponse()
            body = reply.read().decode()
        except OSError as error:
            raise SandboxError(f"The sandbox in {self.directory} does not answer: {error}") from None
        finally:
            connection.close()
        if reply.status != 200:
            raise SandboxError(body)
        return json.loads(body)
