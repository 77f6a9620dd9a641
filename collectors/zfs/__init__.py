"""Sources for ZFS, on any platform."""
