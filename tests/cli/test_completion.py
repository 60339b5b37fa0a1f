"""Shell completion."""

import subprocess

import pytest

from tests.support.command_line import run


@pytest.mark.parametrize(
    ("typed", "offered"), [("kubewright des", "destroy"), ("kubewright apply --allow-r", "--allow-roll")]
)
def test_bash_completes_commands_and_flags(typed, offered):
    ask = f'COMP_WORDS=({typed}); COMP_CWORD={typed.count(" ")}; _shtab_kubewright; echo "${{COMPREPLY[@]}}"'
    script = f"{run('completion bash').out}\n{ask}"
    assert subprocess.run(["bash"], input=script, capture_output=True, text=True).stdout.split() == [offered]


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_a_script_that_knows_the_flags(shell):
    assert "allow-delete" in run(f"completion {shell}").out
