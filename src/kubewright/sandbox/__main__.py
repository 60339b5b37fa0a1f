"""Runs the sandbox in the foreground. `kubewright sandbox up` starts this and leaves it running."""

from __future__ import annotations

import argparse
import fcntl
import os
from pathlib import Path

from kubewright.sandbox.handle import default_directory

# moto and botocore read these as they are imported. The sandbox itself never has a real key.
_SETTINGS = {
    "MOTO_EC2_LOAD_DEFAULT_AMIS": "false",
    "MOTO_ALLOW_NONEXISTENT_REGION": "true",
    "AWS_ACCESS_KEY_ID": "sandbox",
    "AWS_SECRET_ACCESS_KEY": "sandbox",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m kubewright.sandbox", description=__doc__)
    parser.add_argument("--dir", type=Path, default=default_directory())
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--time-scale", type=float, default=0)
    parser.add_argument("--no-kubernetes", action="store_true")
    parser.add_argument("--owner", type=int, help="the parent's process id, to end when it does")
    args = parser.parse_args()
    for name in [name for name in os.environ if name.startswith(("AWS_", "MOTO_"))]:
        del os.environ[name]
    os.environ.update(_SETTINGS)
    args.dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    # Held for life: it tells a running sandbox from a stale state file whose process id was reused.
    with (args.dir / "lock").open("w") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            parser.exit(1, f"A sandbox already runs in {args.dir}.\n")
        (args.dir / "state.json").unlink(missing_ok=True)
        from kubewright.sandbox.server import serve

        serve(args.dir.resolve(), args.port, args.time_scale, not args.no_kubernetes, args.owner)
        # Tearing down moto's object graph would take longer than all the rest.
        os._exit(0)


if __name__ == "__main__":
    main()
