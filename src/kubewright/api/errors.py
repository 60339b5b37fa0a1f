"""Ways in which a run stops before its first change."""

from kubewright.errors import KubewrightError


class Declined(KubewrightError):
    """The plan was not approved, or needs a permission that was not given. Nothing was changed."""
