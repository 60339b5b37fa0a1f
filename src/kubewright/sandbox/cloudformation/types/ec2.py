"""What EC2's resource types share."""

from __future__ import annotations

from typing import Any, ClassVar

from kubewright.sandbox.cloudformation.resource import Resource, ResourceType, tag_changes, tag_list
from kubewright.sandbox.core import Json


def ec2(r: Resource, operation: str, /, **params: Any) -> Json:
    return r.ctx.call("ec2", operation, **params)


def tagged(r: Resource, kind: str) -> list[Json]:
    return [{"ResourceType": kind, "Tags": tag_list(r.tags())}]


class Ec2Type(ResourceType):
    """Made by Create<noun>, named by <noun>Id, removed by Delete<noun>; only its tags change in place."""

    noun: ClassVar[str]
    tag_kind: ClassVar[str]

    def make(self, r: Resource, **params: Any) -> Json:
        made: Json = ec2(r, f"Create{self.noun}", TagSpecifications=tagged(r, self.tag_kind), **params)[
            self.noun
        ]
        r.physical_id = made[f"{self.noun}Id"]
        r.attributes = {"Id": r.physical_id, **made}
        return made

    def create(self, r: Resource) -> None:
        self.make(r, **r.stated("Tags"))

    def retag(self, r: Resource, old: Resource, id: str = "") -> None:
        new, gone = tag_changes(r.tags(), old.tags())
        if new:
            ec2(r, "CreateTags", Resources=[id or r.physical_id], Tags=tag_list(new))
        if gone:
            ec2(r, "DeleteTags", Resources=[id or r.physical_id], Tags=[{"Key": key} for key in gone])

    def update(self, r: Resource, old: Resource) -> None:
        if r.changed(old) - {"Tags"}:
            super().update(r, old)
        self.retag(r, old)

    def delete(self, r: Resource) -> None:
        ec2(r, f"Delete{self.noun}", **{f"{self.noun}Id": r.physical_id})
