"""What a disk is used for, beside its pools."""

from baytop.engine.model.disk import DiskState

_VOLUME_ROLES = ("md", "lvm", "crypt", "dm")


def mounts_of(disk: DiskState) -> list[str]:
    return [*disk.info.mounts, *(mount for layer in disk.info.layers for mount in layer.mounts)]


def volumes_on(disk: DiskState) -> list[str]:
    return [layer.label or layer.name for layer in disk.info.layers if layer.role in _VOLUME_ROLES]
