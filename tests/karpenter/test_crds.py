"""Fetching the official CRDs."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from kubewright.clients.karpenter_crds import fetch, pins
from kubewright.errors import KubewrightError
from kubewright.karpenter import VERSIONS
from tests.support.shared import SHARED, needs_shared

pytestmark = needs_shared


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(SHARED / "karpenter" / "1.13.1", tmp_path / "mirror" / "1.13.1")
    monkeypatch.setenv("KUBEWRIGHT_KARPENTER_CRDS", str(tmp_path / "mirror"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "mirror"


@pytest.fixture
def mirror(folder, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("KUBEWRIGHT_KARPENTER_CRDS", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder
    server.shutdown()
    server.server_close()


def kinds(crds):
    return sorted(crd["spec"]["names"]["kind"] for crd in crds)


def edit(folder):
    file = folder / "1.13.1" / "crds" / "karpenter.sh_nodepools.yaml"
    file.write_text(file.read_text() + "\n# changed\n")


def test_every_release_has_pins_for_exactly_its_crds():
    assert set(pins()) == {*VERSIONS, "0.25.0"}
    for version in pins():
        assert len(fetch(version)) == len(list((SHARED / "karpenter" / version / "crds").iterdir()))


def test_a_changed_file_is_refused(folder):
    edit(folder)
    with pytest.raises(KubewrightError, match="nodepools.yaml .* is not what Karpenter 1.13.1 released"):
        fetch("1.13")


def test_downloads_are_cached_and_then_serve_offline(mirror):
    assert fetch("1.13.1", offline=True) == ()
    downloaded = fetch("v1.13.1")
    assert kinds(downloaded) == ["EC2NodeClass", "NodeClaim", "NodeOverlay", "NodePool"]
    shutil.rmtree(mirror / "1.13.1")
    assert fetch("1.13.1", offline=True) == fetch("1.13.1") == downloaded


def test_a_damaged_cache_is_filled_again(mirror, tmp_path):
    downloaded = fetch("1.13.1")
    for file in (tmp_path / "cache").rglob("*.yaml"):
        file.write_text("kind: Half")
    assert fetch("1.13.1") == downloaded


def test_a_mirror_that_lacks_the_release_says_what_to_do(mirror):
    with pytest.raises(KubewrightError, match="the answer was 404. Set KUBEWRIGHT_KARPENTER_CRDS"):
        fetch("1.14.1")


def test_a_mirror_that_is_down_says_so(folder, monkeypatch):
    monkeypatch.setenv("KUBEWRIGHT_KARPENTER_CRDS", "http://me:secret@127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with pytest.raises(KubewrightError, match="Connection refused") as refusal:
        fetch("1.13.1")
    assert "secret" not in str(refusal.value)


def test_checksums_are_waived_only_on_request_and_the_crds_are_marked(folder, monkeypatch):
    edit(folder)
    monkeypatch.setenv("KUBEWRIGHT_KARPENTER_CRDS_UNPINNED", "1")
    assert {crd["metadata"]["annotations"]["kubewright/unpinned"] for crd in fetch("1.13.1")} == {"true"}
