"""An offline export beside `cdk synth` of the like cluster."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench import files, starts
from bench.figures import Figure
from bench.programs import NO_ACCOUNT, folder, median

WORK = "Offline export of one cluster, against cdk synth"
_PACKAGES = ("aws-cdk@2", "aws-cdk-lib@2", "constructs@10", "@aws-cdk/lambda-layer-kubectl-v34@2")
# Plain JavaScript, the quickest way to run the CDK.
_APP = """\
const { App, Stack } = require("aws-cdk-lib");
const eks = require("aws-cdk-lib/aws-eks");
const { KubectlV34Layer } = require("@aws-cdk/lambda-layer-kubectl-v34");

const stack = new Stack(new App(), "plain");
new eks.Cluster(stack, "plain", {
  version: eks.KubernetesVersion.of("1.34"),
  kubectlLayer: new KubectlV34Layer(stack, "kubectl"),
  defaultCapacity: 2,
});
"""


def measure() -> Iterator[Figure]:
    if not shutil.which("npm"):
        yield Figure(WORK, None, 0.1, "×", "npm is not on the PATH")
        return
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kubewright", "cdk")
    program = home / "node_modules" / ".bin" / "cdk"
    if not program.exists():
        home.mkdir(parents=True, exist_ok=True)
        subprocess.run(
            ["npm", "install", "--silent", "--no-audit", "--no-fund", "--prefix", home, *_PACKAGES],
            check=True,
        )
    (home / "app.js").write_text(_APP)
    env = {**NO_ACCOUNT, "PATH": os.environ["PATH"], "HOME": str(home), "AWS_REGION": "us-west-2"}
    env |= {"CDK_DISABLE_CLI_TELEMETRY": "true", "CDK_DISABLE_VERSION_CHECK": "true", "AWS_MAX_ATTEMPTS": "1"}
    # With no keys it does not ask STS which account they belong to.
    del env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"]
    synth = ("synth", "--app", "node app.js", "--quiet", "--no-notices", "--no-lookups")
    theirs = median(5, program, *synth, env=env, cwd=home).seconds
    with folder() as place:
        ours = starts.export(place, files.plain()).seconds
    yield Figure(WORK, ours / theirs, 0.1, "×", f"{ours:.2f} s against {theirs:.2f} s")
