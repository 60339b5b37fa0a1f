"""`diagram`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from kubewright.cli import arguments, exports
from kubewright.cli.output import print_json, say, show_findings
from kubewright.errors import KubewrightError

if TYPE_CHECKING:
    from kubewright.cli.arguments import Commands


def register(commands: Commands) -> None:
    parser = arguments.command(commands, "diagram", "draw the cluster, as SVG or Mermaid", _diagram)
    exports.add_source(parser)
    parser.add_argument("--out", metavar="FILE.svg", help="write an SVG there, in place of Mermaid on stdout")
    arguments.add_output(parser)


def _diagram(args: argparse.Namespace) -> int:
    from kubewright.api.diagrams import diagram
    from kubewright.api.exports import Export

    if args.out is not None and not args.out.lower().endswith(".svg"):
        raise KubewrightError(
            f"--out {args.out} does not end in .svg. For Mermaid, drop --out: it goes to stdout."
        )
    drawn = diagram(arguments.one_config(args), **exports.source(args))
    show_findings(drawn.warnings)
    if args.out:
        Export({args.out: drawn.svg}).write(".")
    if args.output == "json":
        print_json({"files": [args.out]} if args.out else {"mermaid": drawn.mermaid, "svg": drawn.svg})
    else:
        say(args.out or drawn.mermaid.rstrip("\n"), fold=False)
    return 0
