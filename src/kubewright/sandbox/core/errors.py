"""An error as AWS would send it."""


class AwsError(Exception):
    """A refusal. With no status, the one in botocore's model for that code is used, or else 400."""

    def __init__(self, code: str, message: str, status: int | None = None, **fields: object) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.status = status
        self.fields = fields
        self.service = ""


def not_modelled(what: str) -> AwsError:
    """The sandbox's answer to something that AWS can do and it cannot."""
    return AwsError("NotModelled", f"The sandbox does not model {what}.", 400)
