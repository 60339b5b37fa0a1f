"""`completion`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from kubewright.cli import arguments

if TYPE_CHECKING:
    from kubewright.cli.arguments import Commands


def register(commands: Commands) -> None:
    parser = arguments.command(commands, "completion", "print a shell's completion script", _completion)
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def _completion(args: argparse.Namespace) -> int:
    import shtab

    from kubewright.cli import parser

    def mark_paths(each: argparse.ArgumentParser) -> None:
        for action in each._actions:
            if isinstance(action, argparse._SubParsersAction):
                for child in action.choices.values():
                    mark_paths(child)
            elif str(action.metavar).startswith(("FILE", "DIR")):
                vars(action)["complete"] = shtab.DIRECTORY if action.metavar == "DIR" else shtab.FILE

    mark_paths(top := parser())
    print(shtab.complete(top, args.shell))
    return 0
