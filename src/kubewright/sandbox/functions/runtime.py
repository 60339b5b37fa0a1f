"""Runs as a script, in a function's own process: an event on each line in, an outcome on each line out."""

from __future__ import annotations

import json
import os
import sys
import time
import traceback
import uuid
from importlib import import_module
from importlib.machinery import PathFinder
from types import SimpleNamespace
from typing import Any

_PROVIDED = {"boto3", "botocore", "s3transfer", "jmespath", "dateutil", "urllib3", "six"}


class _OnlyWhatLambdaHas:
    """Hides the packages that happen to be installed beside the sandbox."""

    def __init__(self, folders: list[str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        known = (
            path is not None or name in _PROVIDED or name in sys.stdlib_module_names or name.startswith("_")
        )
        if not known and PathFinder.find_spec(name, self._folders) is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def _invoke(handler: str, request: dict[str, Any]) -> Any:
    module, _, function = handler.rpartition(".")
    entry = getattr(import_module(module.replace("/", ".")), function)
    end = time.monotonic() + request["timeout"]
    context = SimpleNamespace(
        function_name=os.environ["AWS_LAMBDA_FUNCTION_NAME"],
        function_version="$LATEST",
        invoked_function_arn=request["arn"],
        aws_request_id=str(uuid.uuid4()),
        log_group_name=f"/aws/lambda/{os.environ['AWS_LAMBDA_FUNCTION_NAME']}",
        log_stream_name="sandbox",
        get_remaining_time_in_millis=lambda: max(int((end - time.monotonic()) * 1000), 0),
    )
    return entry(request["event"], context)


def main(handler: str, *folders: str) -> None:
    outcomes = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.path[:0] = folders
    sys.meta_path.insert(0, _OnlyWhatLambdaHas(list(folders)))
    for line in sys.stdin:
        try:
            outcome = json.dumps({"result": _invoke(handler, json.loads(line))})
        except Exception as error:
            traceback.print_exc()
            outcome = json.dumps({"error": {"errorType": type(error).__name__, "errorMessage": str(error)}})
        sys.stdout.flush()
        print(outcome, file=outcomes, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
