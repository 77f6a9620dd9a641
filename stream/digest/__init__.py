"""Sums up a recording for a report."""
