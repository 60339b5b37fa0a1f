"""One warm process of a function."""

from __future__ import annotations

import json
import select
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from kubewright.sandbox.core import Json

# Lambda gives a function's start-up time of its own, besides the timeout.
_START_SECONDS = 10


class Worker:
    def __init__(self, handler: str, folders: list[Path], environment: dict[str, str], log: Path) -> None:
        with log.open("a") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-I", Path(__file__).with_name("runtime.py"), handler, *folders],
                cwd=folders[0],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
            )
        self._grace = _START_SECONDS

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, request: Json) -> Json:
        """{"result": …} or {"error": …}."""
        events, outcomes = self._process.stdin, self._process.stdout
        assert events and outcomes
        line, late = b"", False
        with suppress(OSError, ValueError):
            events.write(json.dumps(request).encode() + b"\n")
            events.flush()
            late = not select.select([outcomes], [], [], request["timeout"] + self._grace)[0]
            line = b"" if late else outcomes.readline()
        self._grace = 0
        if line:
            return dict(json.loads(line))
        self.stop()
        if late:
            return {
                "error": {
                    "errorType": "Sandbox.Timedout",
                    "errorMessage": f"Task timed out after {request['timeout']} seconds",
                }
            }
        return {
            "error": {
                "errorType": "Runtime.ExitError",
                "errorMessage": "Runtime exited without providing a reason",
            }
        }

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
