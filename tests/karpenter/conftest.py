import pytest

from tests.support.shared import SHARED


@pytest.fixture(scope="module", autouse=True)
def _official_crds(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBEWRIGHT_KARPENTER_CRDS", str(SHARED / "karpenter"))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield
