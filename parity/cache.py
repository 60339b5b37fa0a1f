"""Runs many sandboxes at once, because eksctl mostly sleeps, and keeps each result in parity/.cache.

What eksctl alone deployed is kept for as long as the file and eksctl stay the same. A result that
kubewright has a part in is made again whenever the source changes, unless PARITY_KEEP is set.
"""

import hashlib
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from tests.support.shared import ROOT

CACHE = Path(__file__).parent / ".cache"


@cache
def _source_digest():
    files = sorted((ROOT / "src").rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:8]


def _result(kind, source):
    inputs = source.read_bytes() + str(os.stat(os.environ["EKSCTL"]).st_size).encode()
    stem = f"{source.stem}.{hashlib.sha256(inputs).hexdigest()[:8]}"
    earlier = sorted((CACHE / kind).glob(f"{stem}.*.pickle"))
    if earlier and (kind == "eksctl" or os.environ.get("PARITY_KEEP")):
        return pickle.loads(earlier[0].read_bytes())
    path = CACHE / kind / f"{stem}.{_source_digest()}.pickle"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        command = [sys.executable, "-m", "parity.runs", kind, source, path]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"The run `{kind}` of {source.name} failed:\n{done.stderr[-5000:]}")
        for stale in earlier:
            stale.unlink()
    return pickle.loads(path.read_bytes())


@cache
def _pool(sleeps):
    return ThreadPoolExecutor(
        int(os.environ.get("PARITY_JOBS") or (os.cpu_count() or 1) * (4 if sleeps else 1))
    )


@cache
def started(kind, source):
    """The future result of `parity.runs.RUNS[kind]` on this file."""
    return _pool(kind != "kubewright").submit(_result, kind, source)
