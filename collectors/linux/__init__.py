"""Sources for Linux."""
