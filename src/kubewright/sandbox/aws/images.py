"""Machine images: the published ones, and those that a control adds."""

from __future__ import annotations

from kubewright.sandbox.aws import image_catalog
from kubewright.sandbox.aws.filters import filtered
from kubewright.sandbox.core import ACCOUNT, AwsError, Context, Json, Service, control, operation

_FILTERS = {
    "name": "Name",
    "image-id": "ImageId",
    "architecture": "Architecture",
    "owner-id": "OwnerId",
    "owner-alias": "ImageOwnerAlias",
    "state": "State",
    "is-public": "Public",
    "platform": "Platform",
    "image-type": "ImageType",
    "root-device-type": "RootDeviceType",
    "virtualization-type": "VirtualizationType",
}


class Images(Service):
    name = "ec2"

    def reset(self) -> None:
        self._release = 0
        self._added: dict[str, Json] = {}

    def parameters(self, region: str) -> dict[str, str]:
        return image_catalog.catalog(region, self._release)[1]

    @control
    def publish_images(self) -> None:
        self._release += 1

    @control
    def add_image(self, id: str = "", name: str = "custom", owner: str = ACCOUNT, **facts: object) -> Json:
        image: Json = image_catalog.described("", name, owner) | {"Public": owner != ACCOUNT} | facts
        image["ImageId"] = id or image["ImageId"]
        self._added[image["ImageId"]] = image
        return image

    @operation
    def describe_images(self, ctx: Context, params: Json) -> Json:
        own = {image["ImageId"]: image for image in ctx.moto("ec2", "DescribeImages", {})["Images"]}
        images = image_catalog.catalog(ctx.region, self._release)[0] | self._added | own
        if missing := [id for id in params.get("ImageIds", []) if id not in images]:
            if not missing[0].startswith("ami-"):
                raise AwsError("InvalidAMIID.Malformed", f'Invalid id: "{missing[0]}" (expecting "ami-...")')
            raise AwsError("InvalidAMIID.NotFound", f"The image id '[{', '.join(missing)}]' does not exist")
        found = [images[id] for id in dict.fromkeys(params.get("ImageIds") or images)]
        if owners := {ctx.account if owner == "self" else owner for owner in params.get("Owners", [])}:
            found = [image for image in found if owners & {image["OwnerId"], image.get("ImageOwnerAlias")}]
        return {"Images": filtered(found, params, _FILTERS)}
