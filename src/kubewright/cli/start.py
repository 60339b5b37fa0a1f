"""`init`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from kubewright.cli import arguments
from kubewright.cli.output import print_json, say
from kubewright.errors import KubewrightError

if TYPE_CHECKING:
    from kubewright.cli.arguments import Commands

_REGION = "us-west-2"


def register(commands: Commands) -> None:
    parser = arguments.command(commands, "init", "write a short, commented cluster file", _init)
    parser.add_argument("name", nargs="?", default="my-cluster", metavar="NAME", help="the cluster's name")
    words = f"the file to write, or - for stdout (default: {arguments.DEFAULT_FILE})"
    parser.add_argument(
        "-f", "--config-file", dest="file", default=arguments.DEFAULT_FILE, metavar="FILE", help=words
    )
    arguments.add_account(parser)
    arguments.add_output(parser)


def _init(args: argparse.Namespace) -> int:
    from kubewright.api.regions import default_region
    from kubewright.config.starter import starter

    text = starter(args.name, args.region or default_region(args.profile) or _REGION)
    if args.file == "-":
        print(text, end="")
        return 0
    try:
        with open(args.file, "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise KubewrightError(
            f"{args.file} exists, and was left as it is. Name another file with -f."
        ) from None
    except OSError as error:
        raise KubewrightError(
            f"Cannot write {args.file}: {error.strerror}. Name another file with -f."
        ) from None
    if args.output == "json":
        print_json({"file": args.file})
    else:
        flag = "" if args.file == arguments.DEFAULT_FILE else f" -f {args.file}"
        say(f"Wrote {args.file}. Edit it, then run: kubewright plan{flag}")
    return 0
