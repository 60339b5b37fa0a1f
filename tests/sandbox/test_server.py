"""`kubewright sandbox up`, `env` and `down`, and who the port answers."""

import http.client
import json
import os
import subprocess

import boto3
import pytest

from kubewright.cli import main
from kubewright.sandbox import Sandbox, handle


def test_up_env_and_down(tmp_path, capsys, monkeypatch):
    def run(*arguments):
        status = main(["sandbox", *arguments, "--dir", str(tmp_path / "a box")])
        return status, *capsys.readouterr()

    try:
        started = json.loads(run("up", "--no-kubernetes", "-o", "json")[1])
        assert boto3.client("sts", "us-west-2", endpoint_url=started["url"]).get_caller_identity()["Account"]
        assert run("up")[1] == f"The sandbox is at {started['url']}\n"
        status, _, error = run("up", "--time-scale", "1")
        assert status == 1 and "other settings" in error
        monkeypatch.setenv("AWS_PROFILE", "production")
        monkeypatch.setenv("AWS_ENDPOINT_URL_EC2", "http://127.0.0.1:9")
        script = run("env")[1] + 'echo "$AWS_ENDPOINT_URL$AWS_PROFILE$AWS_ENDPOINT_URL_EC2"'
        assert (
            subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout
            == f"{started['url']}\n"
        )
    finally:
        stopped = run("down")
    assert stopped[:2] == (0, "The sandbox is stopped.\n")
    assert run("down")[0] == 0
    status, output, error = run("env")
    assert (status, output) == (1, "") and "kubewright sandbox up --dir" in error


def test_a_stale_state_file_names_no_process_to_stop(tmp_path):
    state = {"url": "http://127.0.0.1:9", "pid": os.getpid(), "time_scale": 0, "kubernetes": True}
    (tmp_path / "state.json").write_text(json.dumps(state))
    (tmp_path / "lock").touch()
    assert Sandbox.find(tmp_path) is None


def test_a_missing_extra_says_what_to_install(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(handle, "find_spec", lambda name: None)
    assert main(["sandbox", "up", "--dir", str(tmp_path)]) == 1
    assert "pip install '.[sandbox]'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("headers", "status"),
    [({}, 200), ({"Origin": "http://page.invalid"}, 403), ({"Host": "page.invalid"}, 403)],
)
def test_a_web_page_is_not_answered(sandbox, headers, status):
    connection = http.client.HTTPConnection(sandbox.url.removeprefix("http://"))
    connection.request("POST", "/_sandbox/inventory", headers=headers)
    assert connection.getresponse().status == status
    connection.close()
