"""Reads the machine, one module per source."""
