"""Runs the real eksctl, unmodified, against a sandbox and nothing else. `EKSCTL` names the program."""

import os
import subprocess
from pathlib import Path

import pytest


class Eksctl:
    """`sandbox` is the fixture of that name; `home` is a folder for eksctl's kubeconfig and caches."""

    def __init__(self, sandbox, home):
        if not os.access(os.environ.get("EKSCTL", ""), os.X_OK):
            pytest.skip("EKSCTL does not name an eksctl program")
        self.home = Path(home)
        self.env = {
            **sandbox.env,
            "HOME": str(home),
            "KUBECONFIG": str(self.home / "kubeconfig"),
            # With no kubectl or aws to find, eksctl starts no other program.
            "PATH": str(home),
            # eksctl fetches the certificate of a cluster's OIDC issuer.
            "SSL_CERT_FILE": str(sandbox.directory / "oidc" / "ca.pem"),
            # Go calls loopback directly. Any other request goes to the sandbox, which is no proxy, and fails.
            "HTTP_PROXY": sandbox.url,
            "HTTPS_PROXY": sandbox.url,
        }

    def __call__(self, *arguments, check=True, timeout=900):
        """Returns its stdout. A run takes minutes at any time scale: eksctl polls stacks every 30 s."""
        command = [os.environ["EKSCTL"], *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env, cwd=self.home, capture_output=True, text=True, timeout=timeout
        )
        assert done.returncode == 0 or not check, f"eksctl {arguments} failed:\n{done.stdout}{done.stderr}"
        return done.stdout
