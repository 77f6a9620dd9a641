"""Chooses, opens and sums up the recordings that a command names."""
