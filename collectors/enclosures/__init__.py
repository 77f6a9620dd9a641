"""Enclosures, their bays, fans and supplies."""
