"""Rules about single disks."""
