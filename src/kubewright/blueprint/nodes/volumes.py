"""The disks of a node."""

from __future__ import annotations

from kubewright.blueprint.nodes.group import Group
from kubewright.blueprint.values import Value
from kubewright.config.instances import VolumeMapping
from kubewright.config.nodes import NodeGroupBase
from kubewright.snapshot.types import MachineImage

DEFAULT_SIZE = 80
DEFAULT_IOPS = {"gp3": 3000, "io1": 100, "io2": 100}
DEFAULT_THROUGHPUT = {"gp3": 125}

_BOTTLEROCKET_SYSTEM, _BOTTLEROCKET_DATA = "/dev/xvda", "/dev/xvdb"


def block_devices(group: Group) -> list[Value]:
    spec = group.spec
    devices: list[Value] = []
    main = _ebs(group, spec, "")
    if spec.volume_encrypted is None and group.image is not None:
        # Public images are never encrypted. Of another, only the account knows.
        known = group.image_details
        main["Encrypted"] = known.encrypted if known else None if spec.ami == group.image else False
    if spec.volume_size != 0:
        name = spec.volume_name or default_device(group.family, group.image_details)
        devices.append({"DeviceName": name, "Ebs": main})
    elif spec.volume_encrypted:
        raise group.error("volumeEncrypted", "has no disk to act on with volumeSize 0.", "Give a size.")
    for index, volume in enumerate(spec.additional_volumes):
        place = f"additionalVolumes[{index}]."
        if not volume.volume_name:
            raise group.error(f"{place}volumeName", "is missing.", "Name the device, such as /dev/sdf.")
        if volume.volume_size != 0:
            ebs = _ebs(group, volume, place) | {"SnapshotId": volume.snapshot_id}
            devices.append({"DeviceName": volume.volume_name, "Ebs": ebs})
    named = {spec.volume_name, *(volume.volume_name for volume in spec.additional_volumes)}
    if group.bottlerocket and spec.volume_encrypted and _BOTTLEROCKET_SYSTEM not in named:
        system = {key: main[key] for key in ("Encrypted", "KmsKeyId", "VolumeType")}
        # EC2 has no default for a provisioned disk's rate, and allows 50 for each GiB.
        system["Iops"] = 100 if main["VolumeType"] in ("io1", "io2") else None
        devices.append({"DeviceName": _BOTTLEROCKET_SYSTEM, "Ebs": system})
    return devices


def default_device(family: str, image: MachineImage | None) -> str:
    """The disk that holds images and containers."""
    if family.startswith("Bottlerocket"):
        return _BOTTLEROCKET_DATA
    if image and image.root_device:
        return image.root_device
    return "/dev/xvda" if family.startswith("AmazonLinux") else "/dev/sda1"


def _ebs(group: Group, volume: NodeGroupBase | VolumeMapping, place: str) -> dict[str, Value]:
    kind = volume.volume_type or ("gp2" if group.outpost else "gp3")
    if group.outpost and kind != "gp2":
        raise group.error(f"{place}volumeType", f"is {kind}, which Outposts lack.", "Use gp2.")
    if volume.volume_iops and kind not in DEFAULT_IOPS:
        raise group.error(f"{place}volumeIOPS", f"does not apply to {kind}.", "Remove it, or use gp3.")
    if volume.volume_throughput and kind not in DEFAULT_THROUGHPUT:
        raise group.error(f"{place}volumeThroughput", f"does not apply to {kind}.", "Remove it, or use gp3.")
    if volume.volume_kms_key_id and not volume.volume_encrypted:
        raise group.error(f"{place}volumeKmsKeyID", "needs an encrypted disk.", "Set volumeEncrypted: true.")
    return {
        "VolumeSize": volume.volume_size or DEFAULT_SIZE,
        "VolumeType": kind,
        "Iops": volume.volume_iops or DEFAULT_IOPS.get(kind),
        "Throughput": volume.volume_throughput or DEFAULT_THROUGHPUT.get(kind),
        "Encrypted": volume.volume_encrypted,
        "KmsKeyId": volume.volume_kms_key_id,
    }
