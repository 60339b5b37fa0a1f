"""Launch templates, with their user data, key pairs and placement groups."""

from __future__ import annotations

import base64
from collections.abc import Iterator

from kubewright.blueprint.values import Base64, Text, Value
from kubewright.render.terraform import tags
from kubewright.render.terraform.hcl import Block, Code, call, nested
from kubewright.render.terraform.module import Declared, Source
from kubewright.render.terraform.properties import Properties
from kubewright.render.terraform.templates import beside, template_file

TEMPLATE, _KEY_PAIR, _PLACEMENT = "aws_launch_template", "aws_key_pair", "aws_placement_group"


def _template(source: Source) -> None:
    module = source.module
    name, data = source.properties.take("LaunchTemplateName"), source.properties.child("LaunchTemplateData")
    key_name = data.take("KeyName")
    own_key = module.by_name.get((_KEY_PAIR, key_name))
    arguments = {
        "name": name,
        **data.arguments(
            "ImageId", "InstanceType", "EbsOptimized", vpc_security_group_ids="SecurityGroupIds"
        ),
        "key_name": own_key.attribute("key_name") if own_key else key_name,
    }
    template = source.declare(TEMPLATE, arguments, *_hardware(data), *_settings(source, data))
    template.arguments["user_data"] = _user_data(template, data.take("UserData"))
    module.by_name[TEMPLATE, name] = template


def _hardware(data: Properties) -> Iterator[Block | None]:
    for device in data.children("BlockDeviceMappings"):
        ebs = device.block(
            "Ebs", "VolumeSize", "VolumeType", "Iops", "Throughput", "Encrypted", "KmsKeyId", "SnapshotId"
        )
        yield nested("block_device_mappings", device.arguments("DeviceName"), ebs)
    for card in data.children("NetworkInterfaces"):
        settings = card.arguments(
            "NetworkCardIndex", "DeviceIndex", "InterfaceType", security_groups="Groups"
        )
        yield nested("network_interfaces", settings)
    yield data.block("Placement", "GroupName")
    yield data.block("CreditSpecification", "CpuCredits")
    yield data.block("EnclaveOptions", "Enabled")
    yield data.block("InstanceMarketOptions", "MarketType")
    reservation = data.child("CapacityReservationSpecification")
    yield nested(
        "capacity_reservation_specification",
        reservation.arguments("CapacityReservationPreference"),
        reservation.block(
            "CapacityReservationTarget", "CapacityReservationId", "CapacityReservationResourceGroupArn"
        ),
    )


def _settings(source: Source, data: Properties) -> Iterator[Block | None]:
    yield data.block("IamInstanceProfile", "Arn")
    yield data.block("MetadataOptions", "HttpTokens", "HttpPutResponseHopLimit")
    yield data.block("Monitoring", "Enabled")
    by_kind = {each.take("ResourceType"): each.pairs("Tags") for each in data.children("TagSpecifications")}
    first = next(iter(by_kind.values()), None)
    if first and all(each == first for each in by_kind.values()):
        content = {"resource_type": Code("tag_specifications.value"), "tags": tags.expression(source, first)}
        yield Block(
            "dynamic", ["tag_specifications"], {"for_each": list(by_kind)}, [Block("content", (), content)]
        )
        return
    for kind, stated in by_kind.items():
        yield nested("tag_specifications", {"resource_type": kind, "tags": tags.expression(source, stated)})


def _user_data(template: Declared, stated: Base64 | None) -> Value:
    module, live, path = template.source.module, template.source.live, f"user_data/{template.name}"
    found = live and live.physical.launch_templates.get(live.text(template.source.pointer) or "")
    if live and found and (running := found["LaunchTemplateData"].get("UserData")) != live.text(stated):
        # eksctl words it differently, and a new version of the template would roll the nodes.
        template.comment = "The user data is the live template's, byte for byte."
        content: str | bytes | None = running and base64.b64decode(running)
    elif stated and not isinstance(stated.text, str):
        parts = stated.text.parts if isinstance(stated.text, Text) else [stated.text]
        return call("base64encode", template_file(module, f"{path}.tftpl", parts))
    else:
        content = str(stated.text) if stated else None
    if not content:
        return None
    module.files[path] = content
    return call("filebase64", beside(path))


def _key_pair(source: Source) -> None:
    name, material = map(source.properties.take, ("KeyName", "PublicKeyMaterial"))
    pair = source.declare(_KEY_PAIR, {"key_name": name, "public_key": material or ""}, import_id=name)
    if source.live:
        pair.ignored.append("public_key")
        pair.comment = "The provider does not import the key itself."
    source.module.by_name[_KEY_PAIR, name] = pair


def _placement_group(source: Source) -> None:
    name = source.naming(_PLACEMENT, None).get("name") or source.readable_name(_PLACEMENT)
    source.declare(_PLACEMENT, {"name": name, **source.properties.arguments("Strategy")}, tagged=True)


TYPES = {
    "AWS::EC2::LaunchTemplate": _template,
    "AWS::EC2::KeyPair": _key_pair,
    "AWS::EC2::PlacementGroup": _placement_group,
}
