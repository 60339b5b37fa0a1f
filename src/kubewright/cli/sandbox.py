"""`kubewright sandbox up`, `env` and `down`."""

from __future__ import annotations

import argparse
import json
import math
import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kubewright.errors import KubewrightError

if TYPE_CHECKING:
    from kubewright.sandbox import Sandbox

# Each of these would outrank the sandbox's settings, or be sent along with them.
_OVERRIDES = (
    "AWS_PROFILE",
    "AWS_DEFAULT_PROFILE",
    "AWS_SESSION_TOKEN",
    "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
)


def register(commands: argparse._SubParsersAction[Any]) -> None:
    parser = commands.add_parser("sandbox", help="run a local stand-in for AWS")
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    up = actions.add_parser("up", help="start the sandbox, unless it runs")
    up.add_argument(
        "--time-scale", type=_scale, metavar="X", help="1 takes as long as AWS does, 0 (the default) no time"
    )
    up.add_argument("--no-kubernetes", action="store_true", help="give clusters no API server")
    up.add_argument("--port", type=int, default=0, help="default: any free one")
    env = actions.add_parser("env", help="print the export lines that point any AWS tool at it")
    down = actions.add_parser("down", help="stop it, and forget all that it held")
    for action in (up, env, down):
        action.add_argument("--dir", type=Path, help="where it keeps its files; several can run at once")
        action.add_argument("-o", "--output", choices=("text", "json"), default="text")
        action.set_defaults(run=_run)
    for action in (up, env):
        action.add_argument("--region", default="us-west-2", help="the default region to export")


def _scale(text: str) -> float:
    if not 0 <= (scale := float(text)) < math.inf:
        raise argparse.ArgumentTypeError("must be 0 or more")
    return scale


def _run(args: argparse.Namespace) -> int:
    from kubewright.sandbox import Sandbox, SandboxError, default_directory

    directory = args.dir or default_directory()
    option = f" --dir {shlex.quote(str(args.dir))}" if args.dir else ""
    sandbox = Sandbox.find(directory)
    if args.action == "down":
        if sandbox:
            sandbox.stop()
        words = "The sandbox is stopped." if sandbox else f"No sandbox runs in {directory}."
        print(json.dumps({"stopped": sandbox is not None}) if args.output == "json" else words)
    elif args.action == "env":
        if sandbox is None:
            raise KubewrightError(
                f"No sandbox runs in {directory}. Start one with: kubewright sandbox up{option}"
            )
        _print_environment(sandbox, args)
    else:
        try:
            sandbox = sandbox or Sandbox.start(
                directory,
                time_scale=args.time_scale or 0,
                kubernetes=not args.no_kubernetes,
                port=args.port,
                detach=True,
            )
        except SandboxError as error:
            raise KubewrightError(str(error)) from None
        _print_started(sandbox, args, option)
    return 0


def _print_started(sandbox: Sandbox, args: argparse.Namespace, option: str) -> None:
    if (
        args.time_scale not in (None, sandbox.time_scale)
        or (args.no_kubernetes and sandbox.kubernetes)
        or (args.port and not sandbox.url.endswith(f":{args.port}"))
    ):
        raise KubewrightError(
            f"A sandbox with other settings runs there. Stop it with: kubewright sandbox down{option}"
        )
    if args.output == "json":
        print(json.dumps({**vars(sandbox), "env": sandbox.environment(args.region)}, indent=2, default=str))
    else:
        print(f"The sandbox is at {sandbox.url}")
        print(f'Point this shell at it with: eval "$(kubewright sandbox env{option})"', file=sys.stderr)


def _print_environment(sandbox: Sandbox, args: argparse.Namespace) -> None:
    environment = sandbox.environment(args.region)
    if args.output == "json":
        print(json.dumps(environment, indent=2))
        return
    for name in sorted(os.environ):
        if name in _OVERRIDES or (name.startswith("AWS_ENDPOINT_URL_") and name.isidentifier()):
            print(f"unset {name}")
    for name, value in environment.items():
        print(f"export {name}={shlex.quote(value)}")
