"""Detectors, and the record of what they found."""
