"""Sources for FreeBSD."""
