"""`kubeconfig` and `token`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from kubewright.cli import arguments
from kubewright.cli.output import print_json, say

if TYPE_CHECKING:
    from kubewright.cli.arguments import Commands


def register(commands: Commands) -> None:
    kubeconfig = arguments.command(commands, "kubeconfig", "give kubectl access to a cluster", _kubeconfig)
    token = arguments.command(
        commands, "token", "print a token for the Kubernetes API, as kubectl reads it", _token
    )
    for parser in (kubeconfig, token):
        arguments.add_file(parser, or_name=True)
        parser.add_argument("--role-arn", metavar="ARN", help="a role to assume for the Kubernetes API")
        arguments.add_output(parser)
    kubeconfig.add_argument(
        "--kubeconfig", metavar="FILE", help="the file to merge into (default: the one kubectl uses)"
    )
    kubeconfig.add_argument("--context", metavar="NAME", help="what to call the context")
    kubeconfig.add_argument("--keep-context", action="store_true", help="do not make it the current one")


def _kubeconfig(args: argparse.Namespace) -> int:
    from kubewright.api.live import kubeconfig

    path = kubeconfig(
        args.name or arguments.one_config(args),
        path=args.kubeconfig,
        context=args.context,
        role_arn=args.role_arn,
        set_current=not args.keep_context,
        region=args.region,
        profile=args.profile,
    )
    if args.output == "json":
        print_json({"path": str(path)})
    else:
        say(f"Merged the cluster into {path}.")
    return 0


def _token(args: argparse.Namespace) -> int:
    from kubewright.api.tokens import token

    print_json(
        token(
            args.name or arguments.one_config(args),
            region=args.region,
            profile=args.profile,
            role_arn=args.role_arn,
        )
    )
    return 0
