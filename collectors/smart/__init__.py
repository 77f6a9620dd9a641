"""SMART data, through smartctl."""
