"""What listing the disks takes on every platform."""
