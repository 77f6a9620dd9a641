"""The machine around the disks."""
