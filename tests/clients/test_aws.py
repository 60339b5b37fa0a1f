import hashlib
import json
import os
import random
import subprocess
import sys

import pytest
from botocore.exceptions import BotoCoreError, ClientError

from kubewright.clients import pacing
from kubewright.clients.aws import Aws, error_code
from kubewright.clients.explain import explain
from kubewright.errors import KubewrightError
from tests.support.loopback import certificate, closed_port, proxy_to, serving

REGION = "us-west-2"


def clusters(_):
    return 200, {"clusters": ["demo"]}


def refusal(status, code, message="No"):
    return status, {"message": message}, {"x-amzn-ErrorType": code}


@pytest.fixture
def ask(monkeypatch):
    monkeypatch.setattr(pacing, "_limiters", {})
    monkeypatch.setattr(pacing, "_LONGEST_DELAY", 0.001)
    monkeypatch.setattr(pacing, "_LARGEST_GAP", 0.01)

    def client(url):
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        aws = Aws(REGION)
        return lambda: aws.pages("eks", "list_clusters", "clusters")

    return client


def explained(call):
    with pytest.raises((BotoCoreError, ClientError)) as caught:
        call()
    return str(explain(caught.value))


def test_every_page_is_read(ask):
    pages = {None: {"clusters": ["a"], "nextToken": "2"}, "2": {"clusters": [], "nextToken": "3"}}
    with serving(lambda r: (200, pages.get(r.query.get("nextToken"), {"clusters": ["b"]}))) as server:
        assert ask(server.url)() == ["a", "b"]


def test_calls_outlast_throttling_and_server_errors(ask):
    dice = random.Random(1)
    answers = [refusal(429, "TooManyRequestsException"), refusal(503, "ServiceUnavailableException")]
    with serving(lambda r: dice.choices([*answers, clusters(r)], [2, 1, 7])[0]) as server:
        call = ask(server.url)
        assert [call() for _ in range(100)] == [["demo"]] * 100
    assert len(server.seen) > 120


def test_a_refusal_is_not_retried(ask):
    with (
        serving(lambda _: refusal(403, "AccessDeniedException")) as server,
        pytest.raises(ClientError) as caught,
    ):
        ask(server.url)()
    assert (error_code(caught.value), len(server.seen)) == ("AccessDeniedException", 1)


def test_throttling_slows_every_client_of_the_account_and_wears_off(ask):
    answers = [refusal(429, "ThrottlingException")] * 20
    with serving(lambda r: answers.pop() if answers else clusters(r)) as server:
        assert "kept throttling ListClusters" in explained(ask(server.url))
        [limiter] = pacing._limiters.values()
        assert limiter.gap > 0
        other = ask(server.url)
        for _ in range(8):
            other()
    assert list(pacing._limiters.values()) == [limiter]
    assert limiter.gap == 0


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("ExpiredTokenException", "have expired"),
        ("UnrecognizedClientException", "AWS_ACCESS_KEY_ID"),
        ("AccessDeniedException", "export policy"),
        ("InvalidParameterException", "refused ListClusters (InvalidParameterException): No."),
    ],
)
def test_a_refusal_is_explained(ask, code, advice):
    with serving(lambda _: refusal(400, code)) as server:
        assert advice in explained(ask(server.url))


def test_missing_credentials_are_explained(ask, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with serving(clusters) as server:
        assert "No AWS credentials" in explained(ask(server.url))


def test_an_error_that_is_not_the_sdks_is_not_explained():
    assert explain(KeyError("x")) is None


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [((), "No region"), (("us_west 2",), "not an AWS region"), ((REGION, "nobody"), "nobody")],
)
def test_a_bad_region_or_profile_is_refused_at_once(arguments, advice):
    with pytest.raises(KubewrightError, match=advice):
        Aws(*arguments)


def test_the_region_comes_from_the_flag_then_the_environment_then_the_profile(tmp_path, monkeypatch):
    (tmp_path / "config").write_text("[profile ops]\nregion = eu-west-3\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    assert Aws(profile="ops").region == "eu-west-3"
    monkeypatch.setenv("AWS_REGION", "eu-west-2")
    assert Aws(profile="ops").region == "eu-west-2"
    assert Aws("eu-west-1", "ops").region == "eu-west-1"


def test_a_server_is_trusted_only_with_the_ca_bundle(ask, cert, monkeypatch):
    with serving(clusters, cert) as server:
        assert "AWS_CA_BUNDLE" in explained(ask(server.url))
        monkeypatch.setenv("AWS_CA_BUNDLE", str(cert))
        assert ask(server.url)() == ["demo"]
    monkeypatch.setenv("AWS_CA_BUNDLE", f"{cert}.typo")
    with pytest.raises(KubewrightError, match="does not exist"):
        Aws(REGION)


@pytest.mark.parametrize("proxy_has_tls", [False, True])
def test_calls_go_through_the_proxy_unless_no_proxy_names_the_host(ask, cert, monkeypatch, proxy_has_tls):
    own = certificate(cert.parent, "proxy")
    bundle = cert.with_name("bundle.pem")
    bundle.write_text(cert.read_text() + own.read_text())
    monkeypatch.setenv("AWS_CA_BUNDLE", str(bundle))
    with serving(clusters, cert) as server, proxy_to(server, own if proxy_has_tls else None) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        assert (ask(server.url)(), len(proxy.seen)) == (["demo"], 1)
        monkeypatch.setenv("NO_PROXY", "example.invalid,127.0.0.1")
        assert (ask(server.url)(), len(proxy.seen)) == (["demo"], 1)


def test_a_dead_proxy_is_named_without_its_password(ask, monkeypatch):
    with closed_port() as proxy, closed_port() as server:
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:hunter2@{proxy}")
        message = explained(ask(f"https://{server}"))
    assert "HTTPS_PROXY" in message
    assert "hunter2" not in message


SSO_PROFILE = """
[profile work]
sso_session = company
sso_account_id = 111122223333
sso_role_name = Admin
region = us-west-2
[sso-session company]
sso_start_url = https://company.invalid/start
sso_region = us-east-1
"""
LIST_CLUSTERS = """
from kubewright.clients.aws import Aws
from kubewright.clients.explain import explain
try:
    print(Aws(profile="work").eks.list_clusters()["clusters"])
except Exception as error:
    print(explain(error))
"""


@pytest.mark.parametrize(("year", "printed"), [(2999, "['demo']"), (2001, "aws sso login")])
def test_an_sso_profile_works_through_the_proxy_until_it_expires(tmp_path, cert, year, printed):
    (tmp_path / "config").write_text(SSO_PROFILE)
    cache = tmp_path / ".aws/sso/cache" / f"{hashlib.sha1(b'company').hexdigest()}.json"
    cache.parent.mkdir(parents=True)
    cache.write_text(json.dumps({"accessToken": "signed-in", "expiresAt": f"{year}-01-01T00:00:00Z"}))
    keys = {"accessKeyId": "FROMSSO", "secretAccessKey": "s", "sessionToken": "t", "expiration": 9 * 10**12}

    def answer(request):
        if request.path == "/federation/credentials":
            return 200, {"roleCredentials": keys}
        return clusters(request) if "FROMSSO" in request.headers["Authorization"] else refusal(403, "Wrong")

    with serving(answer, cert) as server, proxy_to(server) as proxy:
        settings = {"HOME": tmp_path, "AWS_CONFIG_FILE": tmp_path / "config", "AWS_CA_BUNDLE": cert}
        settings |= {"AWS_ENDPOINT_URL": server.url, "HTTPS_PROXY": proxy.url}
        ran = subprocess.run(
            [sys.executable, "-c", LIST_CLUSTERS],
            env={**os.environ, **settings},
            capture_output=True,
            text=True,
        )
    assert printed in ran.stdout
    assert len(proxy.seen) == len(server.seen)
