"""The command line, run in this process."""

import io
import json
import shlex
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest.mock import patch

from kubewright.cli import main


class _Terminal(io.StringIO):
    def isatty(self):
        return True


def run(line, *, typed=None, piped=""):
    """`typed` is what a user answers at a terminal. Without it, stdin is a pipe."""
    out, err = io.StringIO(), io.StringIO()
    stdin = io.TextIOWrapper(io.BytesIO(piped.encode())) if typed is None else _Terminal(typed + "\n")
    with redirect_stdout(out), redirect_stderr(err), patch("sys.stdin", stdin):
        code = main(shlex.split(line))
    return SimpleNamespace(
        code=code, out=out.getvalue(), err=err.getvalue(), json=lambda: json.loads(out.getvalue())
    )
