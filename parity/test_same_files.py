"""Of real users' files, those that eksctl accepts export with no account."""

import re

from kubewright.config.reader import load
from kubewright.errors import InvalidConfig
from parity.eksctl import Eksctl
from tests.support.exports import built_offline, lint_errors
from tests.support.shared import corpus_files, needs_shared

_VERSION = re.compile(r"""^( +version: *)(["'])1\.(1\d|2\d|30)\2""", re.MULTILINE)


def accepts(eksctl, path):
    """By a dry run. An expired version is the account's refusal, not eksctl's, so it is raised first."""
    copy = eksctl.home / path.name
    copy.write_text(_VERSION.sub(r'\1"1.32"', path.read_text(encoding="utf-8-sig"), count=1))
    return "kind: ClusterConfig" in eksctl("create", "cluster", "--dry-run", "-f", copy, check=False)


@needs_shared
def test_at_least_95_percent_of_the_files_that_eksctl_accepts_export_and_pass_cfn_lint(sandbox, tmp_path):
    eksctl = Eksctl(sandbox, tmp_path)
    accepted = [path for path in corpus_files() if accepts(eksctl, path)]
    refused, linted = {}, {}
    for path in accepted:
        try:
            if errors := lint_errors(built_offline(load(path, variables={}))):
                linted[path.name] = errors[0][:200]
        except InvalidConfig as refusal:
            refused[path.name] = str(refusal.findings[0])
    print(
        f"eksctl accepts {len(accepted)} of {len(corpus_files())}. We refuse {refused}. cfn-lint faults {linted}."
    )
    assert len(accepted) >= 20
    assert len(refused | linted) <= 0.05 * len(accepted), refused | linted
