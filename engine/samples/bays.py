"""Enclosures, bays and LEDs."""
